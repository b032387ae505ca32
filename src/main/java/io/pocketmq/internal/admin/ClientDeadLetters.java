package io.pocketmq.internal.admin;

import io.pocketmq.admin.MessageState;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.remoting.Envelope;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** Lists, redrives and discards the dead letters of a group of RocketMQ clients, which are where {@link RetryTopics} says. */
final class ClientDeadLetters {
    private static final int PIECE_MESSAGES = 1024;
    private static final long PIECE_BYTES = 128 << 10;

    private final Store store;

    ClientDeadLetters(Store store) {
        this.store = store;
    }

    List<Operator.Failing> list(Group group, int max) {
        List<Operator.Failing> letters = new ArrayList<>();
        scan(group, 0, (progress, piece) -> {
            piece.stream().limit(max - letters.size()).forEach(letter -> letters.add(describe(letter)));
            return letters.size() < max;
        });
        return letters;
    }

    /** Returns the first few dead letters from an offset on. */
    List<Operator.Failing> page(Group group, long from) {
        List<Operator.Failing> letters = new ArrayList<>();
        scan(
                group,
                from,
                (progress, piece) -> !letters.addAll(
                        piece.stream().map(ClientDeadLetters::describe).toList()));
        return letters;
    }

    private static Operator.Failing describe(StoredMessage letter) {
        Envelope envelope = Envelope.of(letter);
        String topic = letter.property(PropertyText.FIRST_TOPIC);
        return new Operator.Failing(
                letter,
                MessageState.DEAD,
                envelope == null ? 0 : envelope.retries(),
                "A RocketMQ client gave up on it" + (topic == null ? "" : " in topic " + topic),
                null);
    }

    /** Redrives or discards one dead letter, or all of them if the id is null, and returns how many. */
    long release(Group group, @Nullable MessageId id, boolean redrive) {
        long[] released = {0};
        scan(group, 0, (progress, piece) -> {
            List<StoredMessage> chosen = piece.stream()
                    .filter(letter -> id == null || letter.id().equals(id))
                    .toList();
            released[0] += chosen.isEmpty() ? 0 : release(progress, chosen, redrive);
            return id == null || released[0] == 0;
        });
        if (released[0] > 0) {
            store.flush();
        }
        return released[0];
    }

    private int release(Progress progress, List<StoredMessage> letters, boolean redrive) {
        return store.write(redrive ? WriteKind.HOLD : WriteKind.FINISH, batch -> {
            Ranges offsets = new Ranges();
            int count = 0;
            for (StoredMessage letter : letters) {
                if (progress.group.progress(progress.queue) == progress && !progress.isFinished(letter.offset())) {
                    if (redrive) {
                        store.stage(retries(progress.group), 0, ApiAccess.origin(letter), fromFirstAttempt(letter));
                    }
                    offsets.add(letter.offset(), letter.offset() + 1);
                    count++;
                }
            }
            Records.ack(batch, progress, offsets);
            if (!redrive) {
                SkippedOffsets.update(batch, store.state(), progress.group, progress.queue, offsets, Long.MAX_VALUE);
            }
            return count;
        });
    }

    private static QueueState retries(Group group) {
        return RetryTopics.inRetries(group)
                .orElseThrow(() -> new IllegalStateException("The dead letters in " + RetryTopics.DEAD + group.name
                        + " can be redriven only to a push consumer of RocketMQ's, and group " + group.name
                        + " no longer has their subscription. Start one, or read that topic and then discard them"))
                .queue;
    }

    private static Payload fromFirstAttempt(StoredMessage letter) {
        Envelope envelope = Envelope.of(letter);
        Message.Builder copy = Message.builder(letter.topic()).content(letter);
        if (envelope != null) {
            copy.property(Envelope.PROPERTY, envelope.withRetries(0).text());
        }
        return ApiAccess.payload(copy.build());
    }

    /** Shows a visitor the dead letters that there are now, oldest first and in pieces, until it returns false. */
    private void scan(Group group, long from, BiPredicate<Progress, List<StoredMessage>> visitor) {
        Progress progress = RetryTopics.inDeadLetters(group).orElse(null);
        if (progress == null) {
            return;
        }
        Ranges left = store.readDurably(() -> progress.unfinishedBefore(progress.queue.end()));
        for (int range = 0; range < left.size(); range++) {
            for (long next = Math.max(from, left.start(range)); next < left.end(range); ) {
                QueueReader.Slice piece = store.reader()
                        .read(progress.queue, next, left.end(range), TagFilter.all(), PIECE_MESSAGES, PIECE_BYTES);
                if (!visitor.test(progress, piece.messages()) || piece.nextOffset() <= next) {
                    return;
                }
                next = piece.nextOffset();
            }
        }
    }
}
