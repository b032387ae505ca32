package io.pocketmq.internal.admin;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.produce.Route;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueHolds;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Moves the backlog of a group that is stopped or switched off to another topic. Each piece is written with its acknowledgement, so exactly once. */
final class Relay {
    private static final String PURPOSE = "relay its backlog";
    private static final int PIECE_MESSAGES = 1024;
    private static final long PIECE_BYTES = 128 << 10;

    /** How many held messages one batch got past, and how many of those it moved. */
    private record Piece(int passed, int moved) {}

    private final Store store;
    private final Consumers consumers;
    private final Group group;
    private final Topic from;
    private final Topic to;
    private long moved;

    Relay(Store store, Consumers consumers, Group group, Topic from, Topic to) {
        this.store = store;
        this.consumers = consumers;
        this.group = group;
        this.from = from;
        this.to = to;
    }

    long run() {
        if (from == to) {
            throw new IllegalArgumentException(
                    "Topic " + from.name + " cannot be relayed to itself: resize it instead");
        }
        List<Progress> lanes = store.locked(() ->
                group.progress(from).stream().filter(Progress::isFollowing).toList());
        if (lanes.isEmpty()) {
            throw new IllegalArgumentException("Group " + group.name + " does not consume topic " + from.name
                    + (group.progress(from).isEmpty()
                            ? ""
                            : " any more: subscribe it to that topic again, and it goes on from its offsets"));
        }
        Topics.checkReadable(from);
        moveHeld(lanes);
        long[] ends = lanes.stream()
                .mapToLong(progress -> progress.queue.visibleEnd())
                .toArray();
        for (boolean more = true; more; ) {
            more = false;
            for (int i = 0; i < ends.length; i++) {
                Progress progress = lanes.get(i);
                long end = ends[i];
                more |= consumers.whileIdle(group, PURPOSE, () -> movePiece(progress, end));
            }
        }
        store.flush();
        return moved;
    }

    /** Moves the retrying and parked messages, oldest first, since they come before the rest of their keys. */
    private void moveHeld(List<Progress> lanes) {
        long[] ids = consumers.whileIdle(group, PURPOSE, () -> Pieces.map(store, lanes, this::holdsOf)).stream()
                .flatMapToLong(holds -> Arrays.stream(holds.idsOfWaiting()))
                .sorted()
                .toArray();
        for (int next = 0; next < ids.length; ) {
            int first = next;
            Piece piece = consumers.whileIdle(
                    group,
                    PURPOSE,
                    () -> store.write(WriteKind.FORWARD_4, batch -> stageHeld(batch, lanes, ids, first)));
            moved += piece.moved;
            next += piece.passed;
        }
    }

    private QueueHolds holdsOf(Progress progress) {
        checkNoDeadLetters(progress);
        return store.state().held.holdsOf(progress);
    }

    private Piece stageHeld(Batch batch, List<Progress> lanes, long[] ids, int first) {
        checkStillPossible();
        lanes.forEach(this::checkNoDeadLetters);
        batch.setSource(from.id, 0);
        int count = 0;
        int next = first;
        for (; next < ids.length && next - first < PIECE_MESSAGES && batch.length() < PIECE_BYTES; next++) {
            int slot = store.state().held.find(ids[next]);
            if (slot < 0) {
                continue;
            }
            StoredMessage message = store.held().copy(store.held().read(slot));
            Progress progress = Objects.requireNonNull(
                    group.progress(from.id, message.queue().id()));
            if (TimeToLive.hasExpired(store, from, message)) {
                Records.expireHeld(batch, progress, ids[next], message.offset());
            } else {
                stage(message);
                Records.retire(batch, ids[next]);
                count++;
            }
            outdate(progress);
        }
        return new Piece(next - first, count);
    }

    private void checkNoDeadLetters(Progress progress) {
        if (progress.held(HeldState.DEAD) > 0) {
            throw new IllegalStateException(
                    "Group " + group.name + " has dead letters of topic " + from.name
                            + ", which later messages would overtake: redrive them, so that they are moved too, or discard them");
        }
    }

    private void checkStillPossible() {
        if (from.isDeleted() || to.isDeleted() || store.state().group(group.id) == null) {
            throw new IllegalStateException("The group or a topic was deleted during the relay");
        } else if (!to.isWritable() || store.config().readOnly()) {
            throw new NotPermittedException("Topic " + to.name + " cannot be written");
        }
    }

    private void stage(StoredMessage message) {
        Payload payload = ApiAccess.payload(message);
        store.stage(
                Route.choose(to, Route.MURMUR2, 0, payload),
                ApiAccess.hops(message),
                ApiAccess.origin(message),
                payload);
    }

    /** The members of a group that is only switched off may have read the moved messages ahead. */
    private void outdate(Progress progress) {
        progress.invalidate();
        store.state().touch();
    }

    /** Returns whether there may be more to move. */
    private boolean movePiece(Progress progress, long end) {
        Topics.checkReadable(from);
        int epoch = progress.epoch();
        Ranges unfinished = store.locked(() -> {
            if (progress.heldInAll() > 0) {
                throw new IllegalStateException(
                        "Group " + group.name + " set messages of " + progress.queue.name + " aside during the relay");
            }
            return progress.unfinishedBefore(Math.min(end, from.orderedLimit(group, progress.queue.id)));
        });
        if (unfinished.isEmpty()) {
            return false;
        }
        long start = unfinished.start(0);
        QueueReader.Slice slice = store.reader()
                .read(
                        progress.queue,
                        start,
                        unfinished.end(0),
                        group.config().filter(from.name),
                        PIECE_MESSAGES,
                        PIECE_BYTES);
        Ranges expired = new Ranges();
        List<StoredMessage> messages = new ArrayList<>();
        for (StoredMessage message : slice.messages()) {
            if (TimeToLive.hasExpired(store, from, message)) {
                expired.add(message.offset(), message.offset() + 1);
            } else {
                messages.add(message);
            }
        }
        moved += store.write(WriteKind.FORWARD_4, batch -> {
            checkStillPossible();
            if (progress.epoch() != epoch || progress.committed() != start) {
                return 0;
            }
            batch.setSource(from.id, 0);
            messages.forEach(this::stage);
            Records.expire(batch, progress, slice.messages().size() - messages.size(), expired);
            Records.ack(batch, progress, progress.unfinishedBefore(slice.nextOffset()));
            outdate(progress);
            return messages.size();
        });
        return true;
    }
}
