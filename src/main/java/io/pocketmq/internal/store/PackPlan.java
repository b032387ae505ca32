package io.pocketmq.internal.store;

import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.space.MeteredDisk;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Chooses which sealed segments to delete and which to pack, from their counts. Small packed neighbours are merged when
 * the later is at least half the size of the earlier. So both the number of small files and the number of times that a
 * record is rewritten grow only with the logarithm of the data.
 */
final class PackPlan {
    /** Files under this size are merged with any later neighbour. */
    private static final long TINY_BYTES = 16 << 10;

    /** Neighbours that become one file. */
    private record Group(List<Segment> sources, long bytes, boolean isChosen, boolean takesMore) {}

    private final List<Segment> sealed;
    private final Census census;
    private final List<Segment> dead = new ArrayList<>();
    private final Set<Segment> chosen = new HashSet<>();
    private long gain;
    private boolean leftSomeOut;

    /**
     * Takes every dead segment, and then those that are worth packing, the emptiest first.
     *
     * @param wanted the gain at which to stop
     */
    PackPlan(List<Segment> sealed, Census census, Predicate<Segment> isWorthPacking, long wanted) {
        this.sealed = sealed;
        this.census = census;
        List<Segment> worthy = new ArrayList<>();
        for (Segment segment : sealed) {
            if (census.liveBytes(segment) == 0) {
                dead.add(segment);
                gain += MeteredDisk.blocks(segment.length());
            } else if (census.isCounted(segment) && census.canPack(segment) && isWorthPacking.test(segment)) {
                worthy.add(segment);
            }
        }
        worthy.sort(Comparator.comparingDouble(segment -> (double) census.liveBytes(segment) / segment.length()));
        for (Segment segment : worthy) {
            leftSomeOut |= gain >= wanted;
            if (!leftSomeOut) {
                chosen.add(segment);
                gain += Math.max(0, gain(segment.length(), census.liveBytes(segment)));
            }
        }
    }

    /** Returns at least how much smaller a file gets when it is packed. */
    static long gain(long length, long liveBytes) {
        return MeteredDisk.blocks(length) - MeteredDisk.blocks(2L * FileHeader.BYTES + liveBytes);
    }

    long gain() {
        return gain;
    }

    boolean leftSomeOut() {
        return leftSomeOut;
    }

    List<Segment> dead() {
        return dead;
    }

    /**
     * Returns the groups of adjacent segments that each become one packed file. Segments are merged only while their
     * live bytes total at most {@code mergedBytes}.
     */
    List<List<Segment>> groups(long mergedBytes) {
        List<Group> groups = new ArrayList<>();
        for (Segment segment : sealed) {
            long bytes = census.liveBytes(segment);
            if (bytes == 0) {
                continue;
            }
            boolean isChosen = chosen.contains(segment);
            Group last = new Group(
                    List.of(segment), bytes, isChosen, isChosen || (segment.isPacked() && census.canPack(segment)));
            while (!groups.isEmpty() && merges(groups.get(groups.size() - 1), last, mergedBytes)) {
                Group before = groups.remove(groups.size() - 1);
                List<Segment> both = new ArrayList<>(before.sources());
                both.addAll(last.sources());
                last = new Group(both, before.bytes() + last.bytes(), true, true);
            }
            groups.add(last);
        }
        return groups.stream().filter(Group::isChosen).map(Group::sources).toList();
    }

    private static boolean merges(Group earlier, Group later, long mergedBytes) {
        return earlier.takesMore()
                && later.takesMore()
                && earlier.bytes() + later.bytes() <= mergedBytes
                && ((earlier.isChosen() && later.isChosen()) || earlier.bytes() <= 2 * later.bytes() + TINY_BYTES);
    }
}
