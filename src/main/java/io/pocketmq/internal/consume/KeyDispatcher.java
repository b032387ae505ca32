package io.pocketmq.internal.consume;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * {@link Ordering#KEY} and {@link Ordering#NONE}: messages are read ahead into a bounded window, and any worker takes any
 * whose key is free. A message that fails is held, so the queue moves on. Guarded by the group's lock.
 */
final class KeyDispatcher implements Dispatcher {
    private static final int FETCH_MESSAGES = 256;

    private final PushMember member;
    private final LiveGroup group;
    private final Store store;
    private final ArrayDeque<Attempt> ready = new ArrayDeque<>();

    /** What is in the window: ready, waiting for a key, or running. */
    private int messages;

    private long bytes;

    KeyDispatcher(PushMember member) {
        this.member = member;
        this.group = member.group;
        this.store = group.store;
    }

    @Override
    public boolean runNext(Call call) {
        List<Attempt> attempts = new ArrayList<>(1);
        boolean worked;
        group.enter();
        try {
            worked = take(attempts);
            if (!attempts.isEmpty()) {
                member.calls.add(call);
                if (!ready.isEmpty()) {
                    member.workers.signal(false);
                }
            }
        } finally {
            if (attempts.isEmpty()) {
                group.exit();
            } else {
                group.unlock();
            }
        }
        if (!attempts.isEmpty()) {
            long start = store.runner.nanos();
            boolean judged = false;
            try {
                member.handle(attempts, call);
                judged = true;
            } finally {
                if (!judged) {
                    // A verdict starts as DONE, so any that was left unset would acknowledge its message.
                    attempts.forEach(attempt -> attempt.verdict = Attempt.Verdict.VOID);
                }
                member.workers.measured(attempts.size(), store.runner.nanos() - start);
                group.update(() -> {
                    member.ended(call);
                    finish(attempts);
                });
            }
        }
        return worked;
    }

    /** Adds the attempts to run next, and returns whether it got anywhere. */
    private boolean take(List<Attempt> attempts) {
        boolean worked = !member.isPaused() && ready.size() <= member.batchSize && fetch();
        while (attempts.size() < member.batchSize && !ready.isEmpty() && !member.isPaused()) {
            Attempt attempt = ready.getFirst();
            worked = true;
            if (!member.isOpen(attempt.lane) || (attempt.holdId == 0 && store.limits.isHeldFull())) {
                group.restart(attempt.lane);
                continue;
            }
            ready.removeFirst();
            attempt.lane.running++;
            member.parkIfBlocked(attempt);
            if (attempt.verdict == Attempt.Verdict.PARKED) {
                finish(List.of(attempt));
                // That made room in the window, and this worker may now go into a slow handler.
                member.wake();
            } else {
                attempts.add(attempt);
            }
        }
        return worked;
    }

    /** Tops the window up from each lane in turn, and returns whether any moved. */
    private boolean fetch() {
        boolean moved = false;
        for (int looked = member.lanes.size(); looked > 0 && room() > 0; looked--) {
            Lane lane = member.nextLane();
            if (member.isOpen(lane)) {
                try {
                    moved |= fetch(lane, Math.min(room(), Math.max(member.batchSize, FETCH_MESSAGES)));
                } catch (RuntimeException e) {
                    group.rest(lane, e);
                }
            }
        }
        return moved;
    }

    private int room() {
        return bytes < member.spec.prefetchBytes() ? member.spec.prefetchMessages() - messages : 0;
    }

    private boolean fetch(Lane lane, int max) {
        int claimed = 0;
        for (Attempt held = member.claim(lane);
                held != null;
                held = ++claimed < (max + 1) / 2 && room() > 0 ? member.claim(lane) : null) {
            admit(held);
        }
        long to = member.readLimit(lane);
        if (to <= lane.cursor || claimed >= max || room() <= 0) {
            return claimed > 0;
        }
        QueueReader.Slice slice = store.reader.read(
                lane.queue, lane.cursor, to, member.filter(lane), max - claimed, member.spec.prefetchBytes() - bytes);
        long filteredFrom = lane.cursor + slice.expired();
        for (StoredMessage message : slice.messages()) {
            lane.pending.add(filteredFrom, message.offset());
            filteredFrom = message.offset() + 1;
            admit(new Attempt(member, lane, lane.epoch, message, 1, 0));
        }
        lane.pending.add(filteredFrom, slice.nextOffset());
        lane.cursor = slice.nextOffset();
        // Asks to hear of more, or has a worker come back for it.
        if (member.readLimit(lane) > lane.cursor && room() > 0) {
            member.workers.signal(false);
        }
        return true;
    }

    private void admit(Attempt attempt) {
        messages++;
        bytes += attempt.message.bodyLength();
        if (group.keys.acquire(attempt)) {
            ready.add(attempt);
        }
    }

    private void finish(List<Attempt> attempts) {
        for (Attempt attempt : attempts) {
            Lane lane = attempt.lane;
            boolean recorded = false;
            try {
                recorded = record(attempt);
                lane.trouble = null;
            } catch (RuntimeException | OutOfMemoryError e) {
                group.rest(lane, e);
            }
            if (!recorded) {
                // It will be read again, so the messages behind it must not run first.
                group.restart(lane);
            }
            leaveWindow(attempt);
            passKeyOn(attempt);
            member.finished(lane, (long) attempt.message.bodyLength() + LogRecord.ADDRESS_END);
        }
    }

    private boolean record(Attempt attempt) {
        if (!attempt.isPlain()) {
            return member.outcomes.record(attempt.lane, List.of(attempt), false) == 1;
        }
        if (attempt.epoch == attempt.lane.epoch) {
            attempt.lane.pending.add(attempt.message.offset(), attempt.message.offset() + 1);
        }
        return true;
    }

    private void leaveWindow(Attempt attempt) {
        messages--;
        bytes -= attempt.message.bodyLength();
        member.unclaim(attempt);
    }

    private void passKeyOn(Attempt attempt) {
        Attempt next = group.keys.release(attempt);
        if (next != null) {
            ((KeyDispatcher) next.member.dispatcher).ready.add(next);
            if (next.member != member || member.closed) {
                next.member.wake();
            }
        }
    }

    @Override
    public void dropUnstarted(Lane lane) {
        group.keys.removeWaiting(lane).forEach(this::leaveWindow);
        List<Attempt> dropped = new ArrayList<>();
        ready.removeIf(attempt -> attempt.lane == lane && dropped.add(attempt));
        for (Attempt attempt : dropped) {
            leaveWindow(attempt);
            passKeyOn(attempt);
        }
        member.wake();
    }
}
