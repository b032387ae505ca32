package io.pocketmq.internal.member;

import io.pocketmq.consumer.Receiver;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.store.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** A member that hands its leases to the caller. Thread-safe. */
final class ReceiverMember implements Receiver, Registry.Joiner {
    private final Registry registry;
    private final RunningGroup group;
    private final Holder holder;
    private final CallContext calls;
    private final Store store;

    ReceiverMember(MemberContext context, RunningGroup group, String id, MemberSpec spec) {
        this.registry = context.registry();
        this.group = group;
        this.store = context.store();
        this.holder =
                new Holder(new Member(id, spec, group.receiversSeat(spec)), Holder.Style.RECEIVER, 1, Optional::empty);
        this.calls = new CallContext(
                context.store().runner(), context.stager(), context.transactions(), context.settings(), group, holder);
    }

    @Override
    public Holder holder() {
        return holder;
    }

    @Override
    public List<io.pocketmq.consumer.Lease> receive(int maxMessages, Duration wait, Duration invisibleFor) {
        Checks.between("number of messages to receive", maxMessages, 1, Integer.MAX_VALUE);
        long waitNanos = Checks.timeoutNanos("wait", wait);
        long invisibleNanos = Checks.positiveNanos("time for which a lease is invisible", invisibleFor);
        holder.member().checkOpen();
        return group.receivers()
                .await(
                        store,
                        holder.member(),
                        waitNanos,
                        () -> take(maxMessages, holder.withinTimeout(invisibleNanos, 0)));
    }

    private List<io.pocketmq.consumer.Lease> take(int max, long invisibleNanos) {
        List<io.pocketmq.consumer.Lease> taken = new ArrayList<>();
        for (long bytes = 0; taken.size() < max && bytes < holder.spec().prefetchBytes(); ) {
            GrantedLease lease =
                    group.dispatcher().acquire(holder, null, calls.runner().nanos(), invisibleNanos);
            if (lease == null) {
                break;
            }
            taken.add(new ReceivedLease(calls, lease));
            bytes += ApiAccess.payload(lease.message(0)).length();
        }
        group.dispatcher().flushGathered();
        group.followUp();
        return Collections.unmodifiableList(taken);
    }

    @Override
    public void close() {
        registry.leave(group, holder);
    }
}
