package io.pocketmq.internal.member;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.internal.delivery.Commons;
import io.pocketmq.internal.delivery.Dispatcher;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.delivery.Supervision;
import io.pocketmq.internal.group.Callbacks;
import io.pocketmq.internal.group.LiveGroup;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** One live group with its dispatcher and its members, and what happens outside its lock: callbacks, and closing. Thread-safe. */
final class RunningGroup {
    private static final LazyLogger LOG = new LazyLogger(RunningGroup.class);

    private record Info(String id, List<MessageQueue> queues, int concurrency, boolean paused, List<StuckHandler> stuck)
            implements MemberInfo {}

    private final Runner runner;
    private final LiveGroup live;
    private final Dispatcher dispatcher;
    private final Consumer<RunningGroup> retire;
    private final Runnable wakeAll = this::wakeAll;

    /** In the order of joining. It changes under the registry's lock. */
    private final List<Holder> holders = new CopyOnWriteArrayList<>();

    private final Waiters receivers;
    private final Waiters closers;

    /**
     * The threads that are closing a consumer or the store from inside a handler. No close waits for their calls
     * meanwhile, since that could deadlock.
     */
    private final Set<Thread> excused = ConcurrentHashMap.newKeySet();

    /**
     * Makes a group with no member. {@code retire} is called, outside every lock, whenever the group may have become
     * empty.
     */
    RunningGroup(Commons commons, Group state, Consumer<RunningGroup> retire) {
        Store store = commons.store();
        this.runner = store.runner();
        this.retire = retire;
        this.receivers = new Waiters(runner);
        this.closers = new Waiters(runner);
        this.live = new LiveGroup(store, state, new Callbacks(state.name, runner, wakeAll, this::retireIfEmpty));
        this.dispatcher = new Dispatcher(commons, live, this::afterForeignLeases);
    }

    LiveGroup live() {
        return live;
    }

    Dispatcher dispatcher() {
        return dispatcher;
    }

    List<Holder> holders() {
        return Collections.unmodifiableList(holders);
    }

    Waiters receivers() {
        return receivers;
    }

    /** Returns the seat of the group's receivers, which is made for the first of them. */
    Seat receiversSeat(MemberSpec spec) {
        return holders.stream()
                .filter(holder -> holder.style() == Holder.Style.RECEIVER)
                .map(Holder::seat)
                .findFirst()
                .orElseGet(() -> new Seat(Seat.Kind.LEASES, spec, receivers::signal));
    }

    void add(Holder holder) {
        dispatcher.changeMembers(() -> {
            live.add(holder.member());
            holders.add(holder);
        });
    }

    /**
     * Removes members in one step, so that a leaving member's queues are not handed to another that is also leaving.
     */
    void remove(List<Holder> leaving) {
        dispatcher.changeMembers(() -> {
            for (Holder holder : leaving) {
                if (holders.remove(holder)) {
                    live.remove(holder.member());
                }
            }
        });
        for (Holder holder : leaving) {
            holder.seat().wake();
        }
        receivers.signalAll();
    }

    /** Returns an action that makes every member look for work. The action takes no lock. */
    Runnable waker() {
        return wakeAll;
    }

    private void wakeAll() {
        for (Holder holder : holders) {
            holder.seat().wake();
        }
    }

    /** Does what must be done outside every lock, after any call of the dispatcher that may have changed something. */
    void followUp() {
        live.callbacks().callStranded();
        retireIfEmpty();
    }

    /** Does what {@link #followUp()} does, after a holder's lease has ended. */
    void afterLease(Holder holder) {
        if (holder.member().isClosed()) {
            closers.signalAll();
        }
        followUp();
    }

    /**
     * Does what {@link #followUp()} does and wakes the threads that wait in a close, after leases of any holder may
     * have been revoked.
     */
    void afterForeignLeases() {
        closers.signalAll();
        followUp();
    }

    private void retireIfEmpty() {
        if (holders.isEmpty()) {
            retire.accept(this);
        }
    }

    /**
     * Waits for the leases of some closed members until a deadline, and then takes them back. It waits for no call that is
     * itself closing something, and for no receiver.
     */
    void awaitLeases(Predicate<Holder> whose, long deadlineNanos) {
        dispatcher.revoke(leasesToAwait(whose.and(holder -> !holder.isPush())));
        boolean wasExcused = !excused.add(Thread.currentThread());
        closers.signalAll();
        try {
            live.callbacks()
                    .excusing(() -> closers.awaitUninterruptibly(
                            deadlineNanos, () -> leasesToAwait(whose).isEmpty()));
            List<GrantedLease> late = leasesToAwait(whose);
            dispatcher.revoke(late);
            if (!late.isEmpty()) {
                LOG.warn(
                        "Closing group {} abandons {} handler calls, the first at {}. Their messages will be delivered again",
                        live.state().name,
                        late.size(),
                        late.get(0).message(late.get(0).position()));
            }
        } finally {
            if (!wasExcused) {
                excused.remove(Thread.currentThread());
            }
        }
        dispatcher.flush();
        afterForeignLeases();
    }

    private List<GrantedLease> leasesToAwait(Predicate<Holder> whose) {
        return dispatcher.leases(
                (holder, thread) -> whose.test(holder) && (thread == null || !excused.contains(thread)));
    }

    /**
     * Returns whether the current thread is inside one of the group's handlers or callbacks. If it is in a handler,
     * closing the store will not wait for that call.
     */
    boolean excuseCaller() {
        boolean inHandler = !dispatcher
                .leases((holder, thread) -> thread == Thread.currentThread())
                .isEmpty();
        if (inHandler) {
            excused.add(Thread.currentThread());
            closers.signalAll();
        }
        return inHandler || live.callbacks().isCaller();
    }

    Set<MessageQueue> assignment(Holder holder) {
        Set<MessageQueue> queues = dispatcher.supervise(supervision -> live.queuesOf(holder.seat()));
        followUp();
        return queues;
    }

    /** Writes what the members have finished, so that the group's offsets are current, and describes them. */
    GroupView view() {
        List<Holder> members = List.copyOf(holders);
        // Done outside the group's lock, because trouble() calls the user's executor.
        Optional<String> ofAMember = members.stream()
                .flatMap(holder ->
                        holder.trouble().map(why -> "Member " + holder.member().id() + " cannot run: " + why).stream())
                .findFirst();
        GroupView view = dispatcher.supervise(supervision -> {
            supervision.flush();
            return new GroupView(
                    members.stream()
                            .map(holder -> describe(holder, supervision))
                            .sorted(Comparator.comparing(MemberInfo::id))
                            .toList(),
                    members.isEmpty()
                            ? Optional.empty()
                            : live.closedBecause().or(() -> ofAMember).or(supervision::laneWaitsBecause));
        });
        followUp();
        return view;
    }

    private MemberInfo describe(Holder holder, Supervision supervision) {
        return new Info(
                holder.member().id(),
                List.copyOf(live.queuesOf(holder.seat())),
                holder.isPush() ? holder.concurrency() : 0,
                holder.isPaused(),
                supervision.stuck(holder));
    }
}
