package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.HeldRows;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Retention. It deletes the oldest segments in steps that each leave a whole store: it copies their held messages forward,
 * logs each queue's new first offset, replaces both checkpoints, and only then removes files. Used under the maintenance
 * lock, but for {@link #pinnedBy()}.
 */
final class Reclaimer {
    private static final int CARRY_BATCH_BYTES = 128 << 10;
    private static final int MIN_GARBAGE_BYTES = 1 << 20;

    /** A message that must stay: the first that a group has not finished, or the first of a queue with no group. */
    private record Pin(
            QueueState queue, long offset, @Nullable Group group, long position) {}

    private final Store store;
    private final State state;
    private final Checkpoints checkpoints;
    private final KeyIndex keys;
    private long deletedBefore;

    Reclaimer(Store store, Checkpoints checkpoints, KeyIndex keys) {
        this.store = store;
        this.state = store.state;
        this.checkpoints = checkpoints;
        this.keys = keys;
        this.deletedBefore = StoreFiles.numbers(store.files.disk(), Segment.FOLDER, Segment.SUFFIX)
                .get(0);
    }

    List<Segment> liveSegments() {
        long start = state.logStart();
        return store.log.segments().stream()
                .filter(segment -> segment.base() >= start)
                .toList();
    }

    /** Returns whether files remain that the log has given up. */
    boolean owesDeletion() {
        return deletedBefore < state.logStart();
    }

    private long now() {
        return Math.max(store.runner.millis(), store.locked(state::lastTime));
    }

    private long expiry(Segment segment) {
        long age = TimeUnit.NANOSECONDS.toMillis(
                Limits.timeoutNanos("retention age", store.config().retention().age()));
        return segment.lastTime() > Long.MAX_VALUE - age ? Long.MAX_VALUE : segment.lastTime() + age;
    }

    /** Returns when the next segment reaches the retention age. */
    long nextExpiry() {
        long now = now();
        return liveSegments().stream()
                .mapToLong(this::expiry)
                .filter(time -> time > now)
                .findFirst()
                .orElse(Long.MAX_VALUE);
    }

    /**
     * Deletes what has expired, and finished segments that have not until about {@code wanted} bytes are free. Returns
     * whether it deleted anything.
     *
     * @param drop whether unfinished segments may go too
     */
    boolean reclaim(long wanted, boolean drop) {
        if (!owesDeletion()) {
            if (wanted > 0 && onlyActiveSegmentCanGo()) {
                store.rollEarly();
            }
            List<Segment> segments = liveSegments();
            int count = segments.size() < 2 || (wanted == 0 && expiry(segments.get(0)) > now())
                    ? 0
                    : choose(segments, wanted, drop);
            count = count == 0 ? 0 : carryForward(segments, count);
            if (count == 0 || !trim(segments.get(count).base(), drop)) {
                return false;
            }
        }
        long start = state.logStart();
        checkpoints.write(true);
        store.log.deleteBefore(start);
        keys.keepOnly(start, Long.MAX_VALUE);
        deletedBefore = start;
        store.roomWasMade();
        return true;
    }

    /** Returns whether the one segment left is worth ending, as when it has filled the disk or predates the budget. */
    private boolean onlyActiveSegmentCanGo() {
        List<Segment> segments = liveSegments();
        Segment active = segments.get(0);
        int size = store.config().segmentSize();
        long garbage = store.locked(() -> store.log.end() - active.base() - state.held.bytes());
        return segments.size() == 1 && (active.length() > size || garbage >= Math.min(size / 2, MIN_GARBAGE_BYTES));
    }

    /** Returns how many of the oldest segments should go. */
    private int choose(List<Segment> segments, long wanted, boolean drop) {
        long unfinished = Long.MAX_VALUE;
        long uncovered = Long.MAX_VALUE;
        for (Pin pin : drop ? List.<Pin>of() : pins()) {
            if (pin.group() != null) {
                unfinished = Math.min(unfinished, pin.position());
            } else if (!store.config().inMemory()) {
                uncovered = Math.min(uncovered, pin.position());
            }
        }
        if (segments.get(1).base() > unfinished) {
            return 0;
        }
        long[] held = heldBytes(segments);
        long now = now();
        long carried = 0;
        long garbage = 0;
        long freed = 0;
        int count = 0;
        for (int i = 0; i + 1 < segments.size() && (wanted == 0 || count == 0 || freed < wanted); i++) {
            Segment segment = segments.get(i);
            long boundary = segments.get(i + 1).base();
            if (boundary > unfinished || (expiry(segment) > now && (wanted == 0 || boundary > uncovered))) {
                break;
            }
            carried += held[i];
            garbage += segment.end() - segment.base() - held[i];
            freed += segment.length() - held[i];
            // Copying must gain something, or a store of held messages would be copied round and round.
            if (garbage
                    >= (wanted == 0 ? carried : Math.min(carried, store.config().segmentSize() / 2))) {
                count = i + 1;
            }
        }
        return count;
    }

    private long[] heldBytes(List<Segment> segments) {
        long[] bases = segments.stream().mapToLong(Segment::base).toArray();
        HeldRows held = store.locked(state.held::snapshot);
        long[] bytes = new long[bases.length];
        for (int slot = 0; slot < held.slots(); slot++) {
            if (held.isUsed(slot)) {
                bytes[Math.max(0, -Arrays.binarySearch(bases, held.position(slot)) - 2)] += held.size(slot);
            }
        }
        return bytes;
    }

    private List<Pin> pins() {
        List<Pin> wanted = store.locked(() -> {
            Map<QueueState, Pin> lowest = new LinkedHashMap<>();
            for (Group group : state.groups()) {
                for (Progress progress : group.progress()) {
                    if (progress.isFollowing()) {
                        lowest.merge(
                                progress.queue,
                                new Pin(progress.queue, progress.committed(), group, 0),
                                (a, b) -> a.offset() <= b.offset() ? a : b);
                    }
                }
            }
            state.queues().forEach(queue -> lowest.putIfAbsent(queue, new Pin(queue, queue.min(), null, 0)));
            return lowest.values().stream()
                    .filter(pin -> pin.offset() < pin.queue().end())
                    .toList();
        });
        return wanted.stream()
                .map(pin -> new Pin(
                        pin.queue(), pin.offset(), pin.group(), store.reader.positionOf(pin.queue(), pin.offset())))
                .toList();
    }

    /** Copies the held messages out of the oldest segments, and returns how many it emptied before space ran out. */
    private int carryForward(List<Segment> segments, int count) {
        for (int emptied = 0; emptied < count; emptied++) {
            long boundary = segments.get(emptied + 1).base();
            HeldRows held = store.locked(state.held::snapshot);
            long[] ids = held.ids(slot -> held.position(slot) < boundary);
            try {
                for (int next = 0; next < ids.length; ) {
                    int from = next;
                    next = store.write(Tier.SYSTEM, batch -> carry(batch, ids, from, boundary));
                }
            } catch (StoreFullException e) {
                return emptied;
            }
        }
        return count;
    }

    private int carry(Batch batch, long[] ids, int from, long boundary) {
        int next = from;
        for (;
                next < ids.length
                        && batch.length()
                                < Math.min(CARRY_BATCH_BYTES, store.config().segmentSize() / 8);
                next++) {
            int slot = state.held.find(ids[next]);
            if (slot >= 0 && state.held.position(slot) < boundary) {
                LogRecord record = store.held.read(slot);
                batch.held(record, record.hold());
            }
        }
        return next;
    }

    /** Gives up the log before a position. Returns false if a group has come to need it meanwhile. */
    private boolean trim(long boundary, boolean drop) {
        store.flush();
        Map<QueueState, Long> mins = new LinkedHashMap<>();
        for (QueueState queue : store.locked(state::queues)) {
            long min = store.reader.firstAtOrAfter(queue, boundary);
            if (min > queue.min()) {
                mins.put(queue, min);
            }
        }
        return store.write(Tier.SYSTEM, batch -> {
            mins.keySet().removeIf(queue -> queue.topic.isDeleted());
            boolean finished = drop
                    || state.groups().stream()
                            .flatMap(group -> group.progress().stream())
                            .allMatch(progress -> !progress.isFollowing()
                                    || progress.committed() >= mins.getOrDefault(progress.queue, 0L));
            if (finished) {
                Records.trim(batch, boundary, mins);
            }
            return finished;
        });
    }

    String pinnedBy() {
        List<Segment> segments = liveSegments();
        long boundary = segments.size() < 2 ? 0 : segments.get(1).base();
        boolean uncoveredCounts = !store.config().inMemory() && expiry(segments.get(0)) > now();
        Pin pin = pins().stream()
                .filter(p -> p.position() < boundary && (p.group() != null || uncoveredCounts))
                .min(Comparator.comparing((Pin p) -> p.group() == null).thenComparingLong(Pin::position))
                .orElse(null);
        if (pin != null && pin.group() != null) {
            return "The oldest segment is kept for "
                    + (pin.group().config().ephemeral() ? "the live subscriber " : "group ") + pin.group().name
                    + ", which is at offset " + pin.offset() + " of " + pin.queue().name
                    + ": let it catch up, reset it or delete it.";
        }
        if (pin != null) {
            return "The oldest segment is kept for " + pin.queue().name + ", which no group consumes, until it is "
                    + store.config().retention().age() + " old: consume the topic or delete it.";
        }
        String held = store.locked(() -> state.held.count() + " held messages (" + state.held.bytes()
                + " bytes) and the indexes of " + state.queues().size() + " queues");
        return "No group is holding up retention. Besides the log, the store keeps " + held + ".";
    }
}
