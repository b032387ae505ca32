package io.pocketmq.internal.admin;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads a bounded part of a topic, to say what its messages are like. */
final class Sampler {
    private static final int MESSAGES = 2000;
    private static final long BYTES = 32 << 20;
    private static final int PIECE_BYTES = 256 << 10;
    private static final int TOP = 3;

    /** Some offsets of a queue. */
    private record Stretch(QueueState queue, Ranges offsets) {
        long size() {
            return offsets.countBelow(Long.MAX_VALUE);
        }
    }

    private final Store store;
    private final MessageFilter filter;
    private final Map<String, Integer> keys = new HashMap<>();
    private final Map<String, Integer> tags = new HashMap<>();
    private int read;
    private int passed;
    private long bytes;

    private Sampler(Store store, MessageFilter filter) {
        this.store = store;
        this.filter = filter;
    }

    /** Samples the oldest messages that a group has not finished. Only those that its filter passes add to the keys and tags. */
    static Operator.Profile ofBacklog(Store store, Group group, Topic topic) {
        List<Stretch> stretches = Pieces.map(
                store,
                List.copyOf(group.progress(topic)),
                progress -> new Stretch(progress.queue, progress.unfinishedBefore(progress.queue.visibleEnd())));
        return new Sampler(store, group.config().filter(topic.name)).sample(stretches, false);
    }

    /** Samples a topic's newest messages. All of them add to the keys and tags. */
    static Operator.Profile ofNewest(Store store, Group group, Topic topic) {
        List<Stretch> stretches = new ArrayList<>();
        for (int id = 0; id < topic.queueCount(); id++) {
            QueueState queue = topic.queue(id);
            long end = queue.visibleEnd();
            Ranges newest = new Ranges();
            newest.add(Math.max(queue.min(), end - Math.max(1, MESSAGES / topic.queueCount())), end);
            stretches.add(new Stretch(queue, newest));
        }
        return new Sampler(store, group.config().filter(topic.name)).sample(stretches, true);
    }

    /** Each queue gives a share of the sample that is in proportion to its stretch. */
    private Operator.Profile sample(List<Stretch> stretches, boolean countsAll) {
        double total = stretches.stream().mapToLong(Stretch::size).sum();
        for (Stretch stretch : stretches) {
            double share = stretch.size() / total;
            long untilRead = read + (long) Math.ceil(share * MESSAGES);
            long untilBytes = bytes + (long) Math.ceil(share * BYTES);
            Ranges offsets = stretch.offsets();
            for (long next = offsets.next(0); next != Long.MAX_VALUE && read < untilRead && bytes < untilBytes; ) {
                QueueReader.Slice slice = store.reader()
                        .read(
                                stretch.queue(),
                                next,
                                offsets.skip(next),
                                TagFilter.all(),
                                (int) (untilRead - read),
                                PIECE_BYTES);
                slice.messages().forEach(message -> count(message, countsAll));
                next = offsets.next(Math.max(next + 1, slice.nextOffset()));
            }
        }
        return new Operator.Profile(read, passed, top(keys), top(tags));
    }

    private void count(StoredMessage message, boolean countsAll) {
        boolean passes = filter.matches(message);
        read++;
        passed += passes ? 1 : 0;
        bytes += message.bodyBuffer().remaining();
        if (passes || countsAll) {
            Optional.ofNullable(message.key()).ifPresent(key -> keys.merge(key, 1, Integer::sum));
            Optional.ofNullable(message.tag()).ifPresent(tag -> tags.merge(tag, 1, Integer::sum));
        }
    }

    private static List<Operator.Count> top(Map<String, Integer> counts) {
        return counts.entrySet().stream()
                .map(entry -> new Operator.Count(entry.getKey(), entry.getValue()))
                .sorted(Comparator.comparingInt(Operator.Count::count)
                        .reversed()
                        .thenComparing(Operator.Count::name))
                .limit(TOP)
                .toList();
    }
}
