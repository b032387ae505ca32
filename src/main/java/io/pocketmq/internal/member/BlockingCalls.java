package io.pocketmq.internal.member;

import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.HandleHook;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Outcome;
import io.pocketmq.internal.group.LiveGroup;
import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.run.Runner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Calls a handler that returns when it has finished, with one message or with a batch. Thread-safe. */
final class BlockingCalls implements HandlerCalls {
    private static final List<Outcome> ONE_DONE = List.of(Outcome.Done.PLAIN);

    private final CallContext context;
    private final Runner runner;
    private final LiveGroup group;
    private final @Nullable MessageHandler single;
    private final @Nullable BatchHandler batch;
    private final @Nullable HandleHook hook;
    private final AtomicBoolean deliverTwice;
    private final long timeoutNanos;

    /** Installed for each call, since the call before it may have left another on the thread. */
    private final ContextLoader loader;

    /** Exactly one of {@code single} and {@code batch} is not null. */
    BlockingCalls(CallContext context, @Nullable MessageHandler single, @Nullable BatchHandler batch) {
        this.context = context;
        this.runner = context.runner();
        this.group = context.group().live();
        this.single = single;
        this.batch = batch;
        this.hook = context.settings().handleHook();
        this.deliverTwice = context.settings().deliverTwice();
        this.timeoutNanos = context.spec().timeoutNanos();
        this.loader = context.spec().loader();
    }

    @Override
    public int workersFor(int concurrency) {
        return concurrency;
    }

    @Override
    public int run(GrantedLease lease, Workers.Caller caller, Pace pace, long startNanos) {
        for (int first = 0, calls = 1; ; calls++) {
            int end = lease.callEnd(first);
            boolean plain = single != null && hook == null && !deliverTwice.get();
            if (!(plain ? callPlain(lease, first, caller) : callAny(lease, first, end, caller))) {
                return calls;
            }
            // Reading the clock is costly next to a quick handler's call. So read it only after the first call, or if
            // there is a timeout or the handler is slow.
            boolean timed = end < lease.size() && (timeoutNanos > 0 || !pace.isQuick() || calls == 1);
            long now = timed ? runner.nanos() : startNanos;
            if (end == lease.size() || now - startNanos >= Workers.TURN_NANOS || lease.hasExpiredIn(end)) {
                context.dispatcher()
                        .settle(
                                lease,
                                end - first == 1 ? ONE_DONE : Collections.nCopies(end - first, Outcome.Done.PLAIN),
                                false);
                return calls;
            } else if (timed) {
                lease.startClock(now, timeoutNanos);
            }
            if (!lease.finishCall(first) || group.isOutdated() || !lease.mayGoOn()) {
                context.dispatcher().release(lease);
                return calls;
            }
            first = end;
        }
    }

    /** Makes one call. Returns true if it is done and has asked for nothing, and otherwise settles the lease. */
    private boolean callAny(GrantedLease lease, int first, int end, Workers.Caller caller) {
        List<Attempt> attempts = attempts(lease, first, end);
        Throwable thrown = call(attempts, caller);
        if (thrown == null && deliverTwice.get() && !lease.hasEnded() && allDone(attempts)) {
            // As if the process had died before the acknowledgement, which would have lost the sends too.
            attempts = attempts(lease, first, end);
            thrown = call(attempts, caller);
        }
        if (thrown == null && areUntouched(attempts)) {
            return true;
        }
        context.settle(lease, attempts, thrown);
        return false;
    }

    /**
     * Does what {@link #callAny} does, for one message and no hook. It makes no list, so the JIT compiler can often
     * avoid allocating the {@link Attempt} too.
     */
    private boolean callPlain(GrantedLease lease, int index, Workers.Caller caller) {
        Attempt attempt = new Attempt(context, lease, index, null);
        Throwable thrown = null;
        loader.install();
        caller.setInHandler(true);
        try {
            Objects.requireNonNull(single).handle(attempt);
        } catch (Throwable e) {
            thrown = e;
        }
        caller.setInHandler(false);
        attempt.end();
        runner.clearInterrupt();
        if (thrown == null && attempt.isUntouched()) {
            return true;
        }
        context.settle(lease, List.of(attempt), thrown);
        return false;
    }

    private List<Attempt> attempts(GrantedLease lease, int first, int end) {
        if (end - first == 1) {
            return List.of(new Attempt(context, lease, first, null));
        }
        Attempt.Sent sent = new Attempt.Sent();
        List<Attempt> attempts = new ArrayList<>(end - first);
        for (int i = first; i < end; i++) {
            attempts.add(new Attempt(context, lease, i, sent));
        }
        return attempts;
    }

    /** Returns what the handler threw, if it did not return. */
    private @Nullable Throwable call(List<Attempt> attempts, Workers.Caller caller) {
        loader.install();
        caller.setInHandler(true);
        try {
            if (hook == null) {
                handle(attempts.get(0), attempts);
            } else {
                handleInside(hook, attempts);
            }
            return null;
        } catch (Throwable e) {
            return e;
        } finally {
            caller.setInHandler(false);
            for (int i = 0; i < attempts.size(); i++) {
                attempts.get(i).end();
            }
            runner.clearInterrupt();
        }
    }

    private void handle(Delivery first, List<Attempt> attempts) throws Exception {
        if (single != null) {
            single.handle(first);
        } else {
            Objects.requireNonNull(batch).handle(List.copyOf(attempts));
        }
    }

    private void handleInside(HandleHook around, List<Attempt> attempts) throws Exception {
        AtomicBoolean returned = new AtomicBoolean();
        List<Attempt.Mark> beforeFirstCall = new ArrayList<>(attempts.size());
        around.around(attempts.get(0), delivery -> {
            returned.set(false);
            for (int i = 0; i < attempts.size(); i++) {
                if (i < beforeFirstCall.size()) {
                    attempts.get(i).resetTo(beforeFirstCall.get(i));
                } else {
                    beforeFirstCall.add(attempts.get(i).mark());
                }
            }
            handle(delivery, attempts);
            returned.set(true);
        });
        // A hook may skip the handler or swallow its exception only if a retry or a dead letter was asked for, and only
        // for a single message. Otherwise an unhandled message would be acknowledged.
        if (!returned.get() && (attempts.size() > 1 || allDone(attempts))) {
            throw new IllegalStateException("The handle hook did not call the handler, or hid what it threw");
        }
    }

    private static boolean areUntouched(List<Attempt> attempts) {
        for (int i = 0; i < attempts.size(); i++) {
            if (!attempts.get(i).isUntouched()) {
                return false;
            }
        }
        return true;
    }

    private static boolean allDone(List<Attempt> attempts) {
        return attempts.stream().allMatch(attempt -> attempt.outcome(null) instanceof Outcome.Done);
    }
}
