package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.payload.Payload;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.collections.IntArrayList;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/**
 * Every message that waits outside the queues: scheduled, prepared, retrying, parked or dead. Beside the rows it keeps
 * what follows from them: the timers and their keys, the chains of blocked keys, and for each group and queue what is ready to deliver.
 * Guarded by the append lock.
 *
 * <p>A reset or a deletion can end millions of holds at once. That is a <em>purge</em>, which is carried out in pieces so
 * that sends go on between them. Until it has ended, the table may only gain scheduled and prepared messages.
 */
public final class HeldTable extends HeldRows {
    /** The most that a row takes in a checkpoint. */
    public static final int ROW_BYTES = 64;

    /** Sorting this many timers into a run keeps one send waiting for about a millisecond. */
    private static final int TIMER_RUN = 8192;

    private final long salt;
    private final Int2ObjectHashMap<Group> groups;
    private final SlotIndex byId = new SlotIndex(this);
    private final KeyChains chains = new KeyChains(this);

    /** What each group holds of each queue, so that a reset need not look through the whole table. */
    private final SlotLists owned = new SlotLists();

    private final LongColumns places = new LongColumns(1);
    private final TimerQueue timers = new TimerQueue(this, TIMER_RUN);

    private final TimerKeys timerKeys = new TimerKeys();

    /** The ids that a consumer has taken. They stay out of the ready heaps until it gives them back. */
    private final LongHashSet claimed = new LongHashSet();

    private final Deque<Purge> purges = new ArrayDeque<>();

    /** The progress of deleted groups and topics whose holds are still to be purged. */
    private final Map<List<Integer>, Progress> leaving = new HashMap<>();

    private final BooleanSupplier locked;
    private final int[] counts = new int[HeldState.BY_CODE.size()];
    private long bytes;
    private long bytesOfProducers;
    private long changes;

    /** Only keeps the compiler from dropping the reads that prefetch. */
    long prefetched;

    /** A walk over the holds of one group in one queue, or over the whole table, that retires those which pass a test. */
    private final class Purge {
        private final @Nullable Progress progress;
        private final IntPredicate test;
        private int slot;
        private int left = -1;

        Purge(@Nullable Progress progress, IntPredicate test) {
            this.progress = progress;
            this.test = test;
        }

        /** Looks at one slot, and returns false if there was none left. */
        boolean step() {
            if (left < 0) {
                slot = progress == null ? 0 : progress.anyHeld;
                left = progress == null ? slots() : progress.heldInAll();
            }
            if (left == 0 || slot >= slots()) {
                return false;
            }
            int current = slot;
            slot = progress == null ? slot + 1 : owned.next(slot);
            left--;
            if (isUsed(current) && test.test(current)) {
                retire(current);
            }
            return true;
        }
    }

    HeldTable(long salt, Int2ObjectHashMap<Group> groups, BooleanSupplier locked) {
        this.locked = locked;
        this.salt = salt;
        this.groups = groups;
    }

    public int count() {
        return byId.size();
    }

    public int count(HeldState state) {
        return counts[state.code];
    }

    /** Returns the size of the held messages' records. */
    public long bytes() {
        return bytes;
    }

    /** Returns the size of the scheduled and prepared messages' records. */
    public long bytesOfProducers() {
        return bytesOfProducers;
    }

    /** Returns a number that differs after every change. */
    public long changes() {
        return changes;
    }

    /** Returns the slot of a hold, or -1. */
    public int find(long id) {
        assert locked.getAsBoolean();
        return byId.find(id);
    }

    /** Returns the slot in which a group holds the message at an offset, or -1. It may walk far: see {@link #holdsOf}. */
    public int find(Progress progress, long offset) {
        assert locked.getAsBoolean();
        int slot = progress.anyHeld;
        for (int left = progress.heldInAll(); left > 0; left--, slot = owned.next(slot)) {
            if (offset(slot) == offset) {
                return slot;
            }
        }
        return -1;
    }

    /** Returns what a group holds of one queue, at almost no cost, to be searched once the lock is given up. */
    public QueueHolds holdsOf(Progress progress) {
        assert locked.getAsBoolean();
        return progress.heldInAll() == 0
                ? QueueHolds.NONE
                : new QueueHolds(snapshot(), owned.snapshot(), progress.anyHeld, progress.heldInAll());
    }

    /** Returns whether an intact record is the one that a slot was made from. */
    public boolean isRecordOf(int slot, LogRecord record) {
        if (!record.is(RecordKind.HELD) || record.topicId() != topicId(slot)) {
            return false;
        }
        Hold hold = record.hold();
        return hold.id() == id(slot)
                && hold.state() == state(slot)
                && hold.due() == due(slot)
                && (!hold.state().isGroups() || (hold.group() == groupId(slot) && record.queue() == queue(slot)));
    }

    /** Returns when the next scheduled message is due, or {@link Long#MAX_VALUE}. */
    public long nextTimer() {
        assert locked.getAsBoolean();
        return timers.firstDue();
    }

    /** Returns the slots of up to {@code max} scheduled messages that are due by a time, in the order of release. */
    public int[] timers(int max, long dueBy) {
        assert locked.getAsBoolean();
        int[] slots = timers.first(max, dueBy);
        prefetched += byId.prefetch(slots);
        return slots;
    }

    /** Returns the ids of a topic's scheduled messages that may have a key, once none is {@linkplain #hasUnreadTimers unread}. */
    public long[] timersByKey(int topicId, int keyHash) {
        assert locked.getAsBoolean();
        IntArrayList slots = timerKeys.find(TimerKeys.hash(topicId, keyHash));
        return IntStream.range(0, slots.size())
                .map(slots::getInt)
                .filter(slot -> topicId(slot) == topicId)
                .mapToLong(this::id)
                .toArray();
    }

    /** Returns whether there are timers from a checkpoint whose keys have not been read from the log. */
    public boolean hasUnreadTimers() {
        return timerKeys.unread() > 0;
    }

    public boolean isUnreadTimer(int slot) {
        return timerKeys.isUnread(slot);
    }

    /** Notes the key of a scheduled message, or that it has none that can be read. */
    public void readTimer(int slot, @Nullable Payload payload) {
        assert locked.getAsBoolean();
        timerKeys.remove(slot);
        if (payload != null && payload.hasKey()) {
            timerKeys.add(slot, TimerKeys.hash(topicId(slot), payload.keyHash()));
        }
    }

    /** Returns whether a consumer has taken a hold. */
    public boolean isClaimed(long id) {
        assert locked.getAsBoolean();
        return claimed.contains(id);
    }

    /** Returns whether a group holds a message that later ones with this key must wait behind. */
    public boolean isBlocked(Progress progress, String key) {
        return blocker(progress, key) >= 0;
    }

    /** Returns the queue of the first message that a group holds with a key, in the same topic. */
    public @Nullable Progress queueOfFirst(Progress progress, String key) {
        int slot = blocker(progress, key);
        return slot < 0 ? null : progress(slot);
    }

    /** Returns whether no earlier held message has to go before this one. */
    public boolean isFirstOfItsKey(int slot) {
        return key(slot) == 0 || chains.head(key(slot)) == slot;
    }

    private int blocker(Progress progress, String key) {
        assert locked.getAsBoolean();
        return chains.head(KeyChains.hash(salt, progress.group.id, progress.queue.topic.id, key));
    }

    /** Takes the first message that is ready by a time and returns its slot, or -1. Give it back with {@link #unclaim}. */
    public int claim(Progress progress, long dueBy) {
        assert locked.getAsBoolean();
        int slot = progress.ready == null ? -1 : progress.ready.peek();
        if (slot < 0 || due(slot) > dueBy) {
            return -1;
        }
        claimed.add(id(slot));
        withdraw(slot);
        return slot;
    }

    /** Gives back a claim, whatever has become of the hold. */
    public void unclaim(long id) {
        assert locked.getAsBoolean();
        claimed.remove(id);
        try {
            offer(find(id));
        } catch (OutOfMemoryError e) {
            // It is in no heap, so it has to stay a claim, which can be given back again.
            claimed.add(id);
            throw e;
        }
    }

    /** Gives back a group's claims in one queue but for some, and any whose hold has gone. */
    public void unclaimAll(Progress progress, Set<Long> except) {
        for (long id : List.copyOf(claimed)) {
            int slot = find(id);
            if (slot < 0 || (progress(slot) == progress && !except.contains(id))) {
                unclaim(id);
            }
        }
    }

    /** Adds the hold of a {@code HELD} record, or replaces the one with its id. */
    void put(LogRecord record, Hold hold) {
        String keyText =
                hold.blocksKey() && hold.state().isGroups() ? record.payload().key() : null;
        long key = keyText == null ? 0 : KeyChains.hash(salt, hold.group(), record.topicId(), keyText);
        int slot = find(hold.id());
        boolean isNew = slot < 0;
        boolean sameChain = !isNew && key(slot) == key;
        if (isNew) {
            slot = allocate();
        } else {
            leave(slot, !sameChain);
        }
        set(slot, record, hold, key);
        if (isNew) {
            byId.add(slot);
        }
        enter(slot, !sameChain);
        if (hold.state() == HeldState.SCHEDULED) {
            readTimer(slot, record.payload());
        }
    }

    void retire(int slot) {
        leave(slot, true);
        byId.remove(slot);
        free(slot);
        if (count() == 0 && slots() > 1024) {
            shrink();
            places.shrink();
            timers.shrink();
            timerKeys.shrink();
            chains.shrink();
            owned.shrink();
        }
    }

    void purge(IntPredicate test) {
        if (count() > 0) {
            purges.add(new Purge(null, test));
        }
    }

    /** Purges those that pass a test, of the messages that a group holds of one queue. */
    void purge(Progress progress, IntPredicate test) {
        if (progress.heldInAll() > 0) {
            purges.add(new Purge(progress, test));
        }
    }

    /** Keeps a progress that is being deleted, for as long as its holds need it. */
    void rememberUntilPurged(Progress progress) {
        if (progress.heldInAll() > 0) {
            leaving.put(List.of(progress.group.id, progress.queue.topic.id, progress.queue.id), progress);
        }
    }

    public boolean isPurging() {
        return !purges.isEmpty();
    }

    /** Goes on with the purges, for up to a number of slots. */
    public void continuePurge(long slots) {
        assert locked.getAsBoolean();
        for (long left = slots; left > 0 && !purges.isEmpty(); left--) {
            if (!purges.getFirst().step()) {
                purges.removeFirst();
                changes++;
            }
        }
        if (purges.isEmpty() && !leaving.isEmpty()) {
            leaving.clear();
        }
    }

    /** Adds a row of a checkpoint. Once all are there, call {@link #finishLoading()}. */
    void load(Decoder in) {
        int slot = decode(in);
        if (id(slot) <= 0 || find(id(slot)) >= 0) {
            throw new IllegalArgumentException(
                    "a held message has the id " + id(slot) + ", which is invalid or repeated");
        }
        byId.add(slot);
        if (state(slot) == HeldState.SCHEDULED) {
            timerKeys.addUnread(slot);
        }
        if (key(slot) == 0) {
            enter(slot, false);
        }
    }

    /** Links the chains in the order of their ids, so that each row goes at a tail. */
    void finishLoading() {
        for (long id : ids(slot -> key(slot) != 0)) {
            enter(find(id), true);
        }
    }

    private void enter(int slot, boolean chain) {
        tally(slot, 1);
        if (chain && key(slot) != 0) {
            int displaced = chains.head(key(slot));
            chains.add(slot);
            progress(slot).group.blocking.incrementAndGet();
            if (displaced >= 0 && chains.head(key(slot)) == slot) {
                withdraw(displaced);
            }
        }
        offer(slot);
    }

    private void leave(int slot, boolean chain) {
        tally(slot, -1);
        timerKeys.remove(slot);
        withdraw(slot);
        if (chain && key(slot) != 0) {
            chains.remove(slot);
            progress(slot).group.blocking.decrementAndGet();
            offer(chains.head(key(slot)));
        }
    }

    private void tally(int slot, int sign) {
        changes++;
        bytes += (long) sign * size(slot);
        counts[state(slot).code] += sign;
        if (state(slot).isGroups()) {
            Progress progress = progress(slot);
            progress.held[state(slot).code] += sign;
            progress.group.held += sign;
            if (sign > 0) {
                owned.add(slot, progress.anyHeld);
                progress.anyHeld = slot;
            } else {
                progress.anyHeld = owned.remove(slot, progress.anyHeld);
            }
        } else {
            bytesOfProducers += (long) sign * size(slot);
        }
    }

    /** Puts a slot in the heap where it waits for its time, if time is all that it waits for. */
    private void offer(int slot) {
        if (slot < 0) {
            return;
        }
        HeldState state = state(slot);
        if (state == HeldState.SCHEDULED) {
            timers.add(slot);
        } else if (state.isGroups()
                && state != HeldState.DEAD
                && !claimed.contains(id(slot))
                && isFirstOfItsKey(slot)) {
            Progress progress = progress(slot);
            if (progress.ready == null) {
                progress.ready = new SlotHeap(this, places);
            }
            progress.ready.add(slot);
            progress.nextHeldDue = progress.ready.firstDue();
        }
    }

    private void withdraw(int slot) {
        if (!state(slot).isGroups()) {
            if (state(slot) == HeldState.SCHEDULED) {
                timers.remove(slot);
            }
            return;
        }
        Progress progress = progress(slot);
        if (progress.ready != null) {
            progress.ready.remove(slot);
            progress.nextHeldDue = progress.ready.firstDue();
        }
    }

    private Progress progress(int slot) {
        Group group = groups.get(groupId(slot));
        Progress progress = group == null ? null : group.progress(topicId(slot), queue(slot));
        return Objects.requireNonNull(
                progress != null ? progress : leaving.get(List.of(groupId(slot), topicId(slot), queue(slot))),
                "a held message's group has no offset in its queue");
    }
}
