package io.pocketmq.internal.consume;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * {@link Ordering#QUEUE}: a worker takes a whole lane, and handles a run of its messages without the group's lock. A
 * message that fails stays at the head of the queue.
 */
final class QueueDispatcher implements Dispatcher {
    private static final int RUN_MESSAGES = 256;
    private static final long RUN_BYTES = 1 << 20;

    /** A lane, and either a held message or the offsets to read. */
    private record Turn(
            Lane lane,
            int epoch,
            int version,
            long from,
            long to,
            @Nullable Attempt held) {}

    private final PushMember member;
    private final LiveGroup group;
    private final Store store;
    private final IntSupplier version;

    QueueDispatcher(PushMember member) {
        this.member = member;
        this.group = member.group;
        this.store = group.store;
        this.version = store.state.versionReader();
    }

    @Override
    public void dropUnstarted(Lane lane) {
        // A run looks at the lane before each message.
    }

    @Override
    public boolean runNext(Call call) {
        Turn turn = take(call);
        if (turn == null) {
            return false;
        }
        RuntimeException trouble = null;
        boolean whole = false;
        long bytes = 0;
        try {
            bytes = turn.held() == null ? runQueue(turn, call) : runHeld(turn.held(), call);
            whole = true;
        } catch (RuntimeException e) {
            trouble = e;
        } finally {
            release(turn, call, bytes, whole, trouble);
        }
        return true;
    }

    private @Nullable Turn take(Call call) {
        Turn turn = null;
        group.enter();
        try {
            for (int looked = member.lanes.size(); looked > 0 && turn == null && !member.lanes.isEmpty(); looked--) {
                turn = take(member.nextLane());
            }
            if (turn != null) {
                turn.lane().running++;
                member.calls.add(call);
                if (othersMayHaveWork()) {
                    member.workers.signal(turn.to() - turn.from() > 4L * RUN_MESSAGES);
                }
            }
            return turn;
        } finally {
            // Callbacks are left for later if the lane is taken: one that closed the member would wait for this call.
            if (turn == null) {
                group.exit();
            } else {
                group.unlock();
            }
        }
    }

    private boolean othersMayHaveWork() {
        for (Lane lane : member.lanes) {
            if (lane.running == 0 && (!lane.idle || lane.progress.nextHeldDue() != Long.MAX_VALUE)) {
                return true;
            }
        }
        return false;
    }

    private @Nullable Turn take(Lane lane) {
        if (lane.running > 0 || !member.isOpen(lane)) {
            return null;
        }
        long to = member.readLimit(lane);
        Progress.Stall stall = lane.progress.stall();
        if (stall != null && lane.cursor < stall.until()) {
            to = member.isDue(stall.due()) ? Math.min(to, stall.until()) : lane.cursor;
        }
        Attempt held = to > lane.cursor && lane.heldLast ? null : member.claim(lane);
        lane.heldLast = held != null;
        if (held == null && to <= lane.cursor) {
            return null;
        }
        lane.beginRun(lane.cursor);
        return new Turn(lane, lane.epoch, group.seenVersion(), lane.cursor, held == null ? to : lane.cursor, held);
    }

    private long runHeld(Attempt attempt, Call call) {
        long start = store.runner.nanos();
        member.handle(List.of(attempt), call);
        member.workers.measured(1, store.runner.nanos() - start);
        record(attempt.lane, List.of(attempt), false);
        return 0;
    }

    /** Handles messages from the queue until one must wait or something changes, and returns about their weight. */
    private long runQueue(Turn turn, Call call) {
        Lane lane = turn.lane();
        int workers = member.workers.limit();
        int max = Math.max(
                1,
                Math.min(
                        Math.max(RUN_MESSAGES, member.batchSize),
                        Math.max(
                                Math.min(member.batchSize, member.spec.prefetchMessages()),
                                member.spec.prefetchMessages() / workers)));
        long maxBytes = Math.max(
                1, Math.min(member.batchSize > 1 ? Long.MAX_VALUE : RUN_BYTES, member.spec.prefetchBytes() / workers));
        QueueReader.Slice slice =
                store.reader.read(lane.queue, turn.from(), turn.to(), member.filter(lane), max, maxBytes);
        if (slice.expired() > 0) {
            group.update(() -> lane.beginRun(turn.from() + slice.expired()));
        }
        List<StoredMessage> messages = slice.messages();
        Progress.Stall stall = lane.progress.stall();
        long start = store.runner.nanos();
        long bytes = 0;
        int next = 0;
        while (next < messages.size()) {
            lane.finishRunUpTo(messages.get(next).offset());
            if (lane.restarting
                    || member.isPaused()
                    || lane.progress.epoch() != turn.epoch()
                    || (next > 0 && version.getAsInt() != turn.version())) {
                break;
            }
            List<Attempt> attempts = attempts(turn, messages, next, stall);
            if (attempts.get(0).verdict != Attempt.Verdict.PARKED) {
                member.handle(attempts, call);
            }
            int settled = arePlain(attempts) ? attempts.size() : record(lane, attempts, true);
            bytes += (long) settled * (messages.get(next).bodyLength() + LogRecord.ADDRESS_END);
            next += settled;
            if (settled < attempts.size()) {
                break;
            }
        }
        if (next == messages.size()) {
            lane.finishRunUpTo(slice.nextOffset());
        }
        member.workers.measured(Math.max(1, next), store.runner.nanos() - start);
        return bytes;
    }

    /** Returns the next batch: messages that may be handled, or else ones that must be parked. */
    private List<Attempt> attempts(Turn turn, List<StoredMessage> messages, int from, Progress.@Nullable Stall stall) {
        Attempt first = attempt(turn, messages.get(from), stall);
        if (member.batchSize == 1 || first.verdict == Attempt.Verdict.PARKED) {
            return List.of(first);
        }
        List<Attempt> attempts = new ArrayList<>(List.of(first));
        for (int i = from + 1; i < messages.size() && attempts.size() < member.batchSize; i++) {
            Attempt attempt = attempt(turn, messages.get(i), stall);
            if (attempt.verdict == Attempt.Verdict.PARKED) {
                break;
            }
            attempts.add(attempt);
        }
        return attempts;
    }

    private Attempt attempt(Turn turn, StoredMessage message, Progress.@Nullable Stall stall) {
        int failed = stall != null && message.offset() < stall.until() ? stall.attempts() : 0;
        Attempt attempt = new Attempt(member, turn.lane(), turn.epoch(), message, PushMember.following(failed), 0);
        member.parkIfBlocked(attempt);
        return attempt;
    }

    private static boolean arePlain(List<Attempt> attempts) {
        for (int i = 0; i < attempts.size(); i++) {
            if (!attempts.get(i).isPlain()) {
                return false;
            }
        }
        return true;
    }

    private int record(Lane lane, List<Attempt> attempts, boolean inPlace) {
        group.enter();
        try {
            lane.collectRun();
            int settled = member.outcomes.record(lane, attempts, inPlace);
            if (inPlace) {
                lane.beginRun(
                        settled < attempts.size()
                                ? attempts.get(settled).message.offset()
                                : attempts.get(settled - 1).message.offset() + 1);
            }
            return settled;
        } finally {
            group.unlock();
        }
    }

    private void release(Turn turn, Call call, long bytes, boolean whole, @Nullable RuntimeException trouble) {
        Lane lane = turn.lane();
        group.enter();
        try {
            lane.cursor = lane.collectRun();
            if (turn.held() != null) {
                member.unclaim(turn.held());
            }
            if (trouble != null) {
                group.rest(lane, trouble);
            } else if (whole) {
                lane.trouble = null;
            }
            member.ended(call);
            member.finished(lane, bytes);
        } finally {
            group.exit();
        }
    }
}
