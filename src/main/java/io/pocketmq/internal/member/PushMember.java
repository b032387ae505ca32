package io.pocketmq.internal.member;

import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.delivery.Dispatcher;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.group.Lookout;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.MessageQueue;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** A member whose workers take leases to a handler. Thread-safe. */
final class PushMember implements PushConsumer, Registry.Joiner, Workers.Task {
    private final Registry registry;
    private final RunningGroup group;
    private final Dispatcher dispatcher;
    private final Runner runner;
    private final long timeoutNanos;
    private final Pace pace = new Pace();
    private final Workers workers;
    private final Holder holder;
    private final HandlerCalls calls;

    PushMember(
            MemberContext context,
            RunningGroup group,
            String id,
            MemberSpec spec,
            Holder.Style style,
            int batchSize,
            Function<CallContext, HandlerCalls> calls) {
        this.registry = context.registry();
        this.group = group;
        this.dispatcher = group.dispatcher();
        this.runner = context.store().runner();
        this.timeoutNanos = spec.timeoutNanos();
        this.workers = new Workers(spec, runner, pace, this);
        Seat.Kind kind = style == Holder.Style.SUBSCRIBER ? Seat.Kind.LEASES_IN_SEND_ORDER : Seat.Kind.LEASES;
        Member member = new Member(id, spec, new Seat(kind, spec, workers::signal));
        this.holder = new Holder(member, style, batchSize, this::trouble);
        this.calls = calls.apply(
                new CallContext(runner, context.stager(), context.transactions(), context.settings(), group, holder));
    }

    private Optional<String> trouble() {
        return workers.trouble().or(calls::trouble);
    }

    @Override
    public Holder holder() {
        return holder;
    }

    @Override
    public int limit() {
        return holder.member().isClosed() ? 0 : calls.workersFor(holder.concurrency());
    }

    @Override
    public long runNext(Workers.Caller caller, long nowNanos) {
        GrantedLease lease = dispatcher.acquire(holder, caller, nowNanos, timeoutNanos);
        if (lease == null) {
            group.followUp();
            return -1;
        }
        long end;
        boolean dealtWith = false;
        try {
            if (lease.lag() == GrantedLease.Lag.BACKLOG) {
                workers.addIfPending();
            }
            if (!workers.isQuick()) {
                dispatcher.watchSoon();
            }
            long start = runner.nanos();
            lease.startClock(start, timeoutNanos);
            int made = calls.run(lease, caller, pace, start);
            dealtWith = true;
            caller.finishInterrupt();
            end = runner.nanos();
            pace.measured(made, end - start);
            caller.finished(lease.lag() == GrantedLease.Lag.NONE ? lease.size() : 0, end);
        } finally {
            if (!dealtWith) {
                dispatcher.orphan(lease);
            }
        }
        group.afterLease(holder);
        return end;
    }

    @Override
    public void post(Lookout lookout) {
        group.live().post(lookout, holder.seat());
    }

    @Override
    public void idle() {
        dispatcher.flushGathered();
        group.followUp();
    }

    @Override
    public void blocked() {
        dispatcher.watchNow();
    }

    @Override
    public String id() {
        return holder.member().id();
    }

    @Override
    public Set<MessageQueue> assignment() {
        return group.assignment(holder);
    }

    @Override
    public void pause() {
        holder.member().checkOpen();
        holder.setPaused(true);
    }

    @Override
    public void resume() {
        holder.member().checkOpen();
        holder.setPaused(false);
    }

    @Override
    public void setConcurrency(int count) {
        holder.member().checkOpen();
        holder.setConcurrency(AbstractConsumerBuilder.checkConcurrency(count));
    }

    @Override
    public void close() {
        try {
            registry.leave(group, holder);
        } finally {
            workers.stop();
        }
    }
}
