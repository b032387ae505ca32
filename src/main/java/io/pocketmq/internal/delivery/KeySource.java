package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.store.LiveLimits;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * {@link Ordering#KEY} and {@link Ordering#NONE}: a message may be leased once no earlier message with its key is
 * unfinished in the lane. A message that fails is held for its retry, so the queue moves on.
 *
 * <p>A key that has a message ready or leased has a <em>line</em>, in which its later messages wait. They keep their
 * bodies only while the group's read-ahead window ({@link ReadAhead}) has room to spare. After that the line remembers
 * their offsets, and the source reads on, so a busy key holds up no other.
 */
final class KeySource extends LeaseSource {
    /** How many of a line's messages are read again at once. */
    private static final int RELOAD_MESSAGES = 32;

    /** The source stops reading when what it has set aside reaches this weight. */
    private static final long ASIDE_BYTES = 256 << 10;

    /**
     * The heap charged for each gap between finished offsets, including the copies that checkpoints and reports make.
     */
    private static final int GAP_BYTES = 48;

    /** The heap that a lane may always use for remembered offsets, even if the shared budget is used up. */
    private static final long FLOOR_BYTES = 16 << 10;

    /** The messages that wait behind a key's first: those with bodies, and then those without. */
    private static final class Line {
        @Nullable
        ArrayDeque<Work> loaded;

        @Nullable
        OffsetQueue remembered;
    }

    private final OffsetBudget.Account offsetBudget;
    private final Map<String, Line> lines = new HashMap<>();

    /** The lines whose next message has to be read again. */
    private final ArrayDeque<Line> toReload = new ArrayDeque<>(0);

    private final ArrayDeque<Work> aside = new ArrayDeque<>(0);
    private long asideBytes;
    private long heldAsideBytes;
    private boolean reloading;
    private long rememberedOffsets;
    private long charged;
    private @Nullable String reason;

    KeySource(
            LaneCursor cursor,
            Ordering ordering,
            BusyKeys busyKeys,
            ReadAhead window,
            LiveLimits limits,
            OffsetBudget.Account offsetBudget) {
        super(cursor, ordering, busyKeys, window, limits);
        this.offsetBudget = offsetBudget;
    }

    @Override
    boolean allowsFresh() {
        return true;
    }

    @Override
    boolean allowsHeld() {
        return heldAsideBytes < ASIDE_BYTES;
    }

    @Override
    boolean needsRead(int wanted, MemberSpec spec) {
        if (!toReload.isEmpty() && (freshCount() == 0 || window().hasRoom(spec))) {
            return true;
        }
        return freshCount() < wanted
                && (freshCount() == 0 || window().hasRoom(spec))
                && asideBytes < ASIDE_BYTES
                && canRemember()
                && cursor().readLimit() > cursor().next();
    }

    private boolean canRemember() {
        return charged < FLOOR_BYTES || offsetBudget.hasRoom();
    }

    /**
     * Returns whether the lane has unread messages but has stopped reading because the budget for offsets is used up.
     * Other groups can free that budget without waking this lane, so it must be polled.
     */
    boolean waitsForMemory() {
        return !canRemember() && cursor().readLimit() > cursor().next();
    }

    @Override
    Read planRead(Holder holder, int activeLanes) {
        Line line = toReload.peekFirst();
        reloading = line != null;
        if (line != null) {
            OffsetQueue offsets = Objects.requireNonNull(line.remembered);
            int run = window().hasRoomToWait(holder.spec()) ? offsets.run(RELOAD_MESSAGES) : 1;
            return read(holder, offsets.first(), offsets.first() + run, run);
        }
        long to = cursor().readLimit();
        int share = Math.min(READ_MESSAGES, holder.spec().prefetchMessages() / 4 * 3 / activeLanes);
        return read(holder, cursor().next(), to, Math.max(holder.callSize(), share));
    }

    @Override
    void admit(Read read, QueueReader.Slice slice, MemberSpec spec, Filtered filtered) {
        if (reloading) {
            reload(toReload.removeFirst(), slice);
        } else {
            long from = read.from() + slice.expired();
            for (StoredMessage message : slice.messages()) {
                filtered.add(cursor(), from, message.offset());
                from = message.offset() + 1;
                admit(work(message), spec);
            }
            filtered.add(cursor(), from, slice.nextOffset());
            cursor().moveTo(slice.nextOffset());
        }
        charge();
    }

    private Work work(StoredMessage message) {
        String key = ordering() == Ordering.KEY ? message.key() : null;
        return new Work(this, message, key, 1, 0, message.offset() + 1);
    }

    private void admit(Work work, MemberSpec spec) {
        Line line = work.key() == null ? null : lines.putIfAbsent(work.key(), new Line());
        if (line == null) {
            keep(1, work.weight());
            addReady(work);
        } else if (line.remembered != null) {
            line.remembered.add(work.offset());
            rememberedOffsets++;
        } else if (window().hasRoomToWait(spec)) {
            load(line, work);
        } else {
            line.remembered = new OffsetQueue(work.offset());
            rememberedOffsets++;
        }
    }

    private void load(Line line, Work work) {
        if (line.loaded == null) {
            line.loaded = new ArrayDeque<>(2);
        }
        keep(1, work.weight());
        line.loaded.add(work);
    }

    /**
     * Puts the first of a line's remembered messages back in the line, now that they have been read again. Retention
     * may have deleted some or all of them.
     */
    private void reload(Line line, QueueReader.Slice slice) {
        OffsetQueue offsets = Objects.requireNonNull(line.remembered);
        while (!offsets.isEmpty() && offsets.first() < slice.nextOffset()) {
            offsets.removeFirst();
            rememberedOffsets--;
        }
        line.remembered = offsets.isEmpty() ? null : offsets;
        slice.messages().forEach(message -> load(line, work(message)));
        if (!moveUp(line)) {
            lines.values().remove(line);
        }
    }

    /** Gives a line's next message its turn, and returns false if there is none. */
    private boolean moveUp(Line line) {
        Work next = line.loaded == null ? null : line.loaded.pollFirst();
        if (next != null) {
            addReady(next);
        } else if (line.remembered != null) {
            toReload.add(line);
        }
        return next != null || line.remembered != null;
    }

    private void charge() {
        // An offset takes a byte, in an array that is up to a third empty.
        long cost = rememberedOffsets * 3 / 2
                + GAP_BYTES * Math.min(rememberedOffsets, cursor().progress().gaps());
        if (cost != charged) {
            offsetBudget.charge(cost - charged);
            charged = cost;
        }
    }

    @Override
    void setAside(Work work, @Nullable String why) {
        aside.add(work);
        removeReady(work);
        // A message that only waits for its busy key has no reason, and does not count towards the limit that stops
        // reading. There is at most one for each leased key, so they are bounded anyway.
        if (why != null) {
            asideBytes += work.weight();
            heldAsideBytes += work.isHeld() ? work.weight() : 0;
            reason = why;
        }
    }

    @Override
    void resume() {
        while (!aside.isEmpty()) {
            addReadyFirst(aside.removeLast());
        }
        asideBytes = 0;
        heldAsideBytes = 0;
    }

    @Override
    void finished(Work work) {
        Line line = work.key() == null ? null : lines.get(work.key());
        if (line != null && !moveUp(line)) {
            lines.remove(work.key());
        }
        if (reason != null && aside.isEmpty()) {
            reason = null;
        }
    }

    @Override
    void forget(List<Work> stillLeased) {
        lines.clear();
        toReload.clear();
        aside.clear();
        asideBytes = 0;
        heldAsideBytes = 0;
        reason = null;
        rememberedOffsets = 0;
        charge();
        for (Work work : stillLeased) {
            if (work.key() != null && !work.isHeld()) {
                lines.put(work.key(), new Line());
            }
        }
    }

    @Override
    @Nullable
    String holdsBackBecause() {
        if (waitsForMemory()) {
            return "is read no further until its busy keys catch up: " + rememberedOffsets
                    + " messages wait for them, which is as many as the group's part of the heap allows";
        }
        return aside.isEmpty() && freshCount() == 0 ? null : reason;
    }
}
