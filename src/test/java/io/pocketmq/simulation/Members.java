package io.pocketmq.simulation;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.simulation.SimulatedMember.Style;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The members of one group that take leases: they join, leave, pause, receive, and finish what they left open. */
final class Members {
    private final World world;
    private final GroupModel expected;
    private final Calls calls;
    private final Handlers handlers;
    private final WaitingKeys waiting;
    private final RetryPolicy retry;
    /** The styles from which each member draws its own. */
    private final List<Style> styles;

    private final boolean hasTimeouts;
    private final List<SimulatedMember> live = new ArrayList<>();
    private int joined;

    Members(World world, GroupModel expected, Calls calls) {
        this.world = world;
        this.expected = expected;
        this.calls = calls;
        handlers = new Handlers(world, expected, calls);
        waiting = new WaitingKeys(world, expected, calls);
        retry = RetryPolicy.fixed(Duration.ofMillis(world.oneIn(3) ? 5000 : 200), GroupModel.RETRIES);
        List<Style> all = List.of(Style.BLOCKING, Style.BLOCKING, Style.BATCH, Style.ASYNC, Style.RECEIVER);
        styles = world.oneIn(5) ? all : List.of(world.pick(all));
        hasTimeouts = world.oneIn(3);
    }

    boolean isEmpty() {
        return live.isEmpty();
    }

    void join(ConsumerBuilder builder) {
        String broadcastId = expected.broadcastId();
        if (live.size() == (broadcastId == null ? 3 : 1)) {
            return;
        }
        Style style = world.pick(styles);
        SimulatedMember member = new SimulatedMember(
                broadcastId == null ? expected.name + ++joined : broadcastId,
                style,
                hasTimeouts && style != Style.RECEIVER ? world.random.nextInt(50, 600) : 0,
                world.random.nextInt(1, style == Style.ASYNC ? 9 : 4));
        int prefetch = world.plan.hotKey() ? world.random.nextInt(1, 5) : world.oneIn(2) ? 4 : 64;
        builder.name(member.id).retry(retry).concurrency(member.concurrency).prefetch(prefetch, 1 << 20);
        if (member.timeoutMillis > 0) {
            builder.timeout(Duration.ofMillis(member.timeoutMillis));
        }
        if (expected.continuesAfterDeadLetter) {
            builder.continueAfterDeadLetter();
        }
        String what = "join " + expected.name + " as " + member + ": concurrency " + member.concurrency + ", prefetch "
                + prefetch + ", timeout " + member.timeoutMillis;
        world.call(what, false, () -> {
            start(member, builder);
            live.add(member);
        });
    }

    private void start(SimulatedMember member, ConsumerBuilder builder) {
        switch (member.style) {
            case BLOCKING -> member.consumer = builder.start(delivery -> handlers.handle(member, List.of(delivery)));
            case BATCH ->
                member.consumer =
                        builder.startBatch(world.random.nextInt(2, 6), batch -> handlers.handle(member, batch));
            case ASYNC -> member.consumer = builder.startAsync(delivery -> handlers.start(member, delivery));
            case RECEIVER -> member.receiver = builder.receiver();
        }
    }

    /** Closes a member. Close waits for no handler on its own thread's stack, so those calls keep their leases. */
    void leave() {
        if (live.isEmpty()) {
            return;
        }
        SimulatedMember member = live.remove(world.random.nextInt(live.size()));
        member.closed = true;
        beforeClose();
        world.call("close " + member, false, member.isPush() ? member.consumer::close : member.receiver::close);
        calls.open(call -> call.member == member && call.isOutstanding()).forEach(call -> call.revoked = true);
    }

    /** Has some of the open stages complete while a close waits for them. */
    void beforeClose() {
        calls.open(call -> call.stage != null && world.oneIn(3)).forEach(handlers::finishSoon);
    }

    void pauseOrResume() {
        List<SimulatedMember> pushed = pushed();
        if (!pushed.isEmpty()) {
            SimulatedMember member = world.pick(pushed);
            setPaused(member, !member.paused && world.oneIn(2));
        }
    }

    void resumeAll() {
        pushed().stream().filter(member -> member.paused).forEach(member -> setPaused(member, false));
    }

    private void setPaused(SimulatedMember member, boolean paused) {
        member.paused = paused;
        world.call(
                (paused ? "pause " : "resume ") + member,
                false,
                paused ? member.consumer::pause : member.consumer::resume);
    }

    void setConcurrency() {
        int workers = world.random.nextInt(1, 6);
        if (!pushed().isEmpty()) {
            pushed().forEach(member -> member.concurrency = workers);
            world.call(
                    "set the concurrency of " + expected.name + " to " + workers,
                    false,
                    () -> world.engine().admin().setConcurrency(expected.name, workers));
        }
    }

    private List<SimulatedMember> pushed() {
        return live.stream().filter(SimulatedMember::isPush).toList();
    }

    /** Has a receiver take some leases and settle most of them. Returns whether it got any. */
    boolean receive() {
        List<SimulatedMember> receivers =
                live.stream().filter(member -> !member.isPush()).toList();
        if (receivers.isEmpty() || world.hasStopped()) {
            return false;
        }
        SimulatedMember member = world.pick(receivers);
        int max = world.calm ? 20 : world.random.nextInt(1, 9);
        int invisibleMillis = world.random.nextInt(1, world.oneIn(2) ? 1000 : 20_000);
        List<Lease> leases = new ArrayList<>();
        Outcome outcome = world.call(
                member + " receives for " + invisibleMillis,
                false,
                () -> leases.addAll(member.receiver.receive(max, Duration.ZERO, Duration.ofMillis(invisibleMillis))));
        if (outcome != Outcome.ACKNOWLEDGED) {
            return false;
        }
        if (leases.isEmpty() && !member.closed) {
            waiting.check(live, other -> !other.isPush());
        }
        for (SimulatedCall call : handlers.received(member, leases, invisibleMillis)) {
            if (world.calm || (!handlers.hangs(call) && !world.oneIn(4))) {
                handlers.finish(call);
            }
        }
        return !leases.isEmpty();
    }

    /** Finishes or extends some of the calls that were left open, and in the calm finishes them all. */
    void attend() {
        for (SimulatedCall call : calls.open(SimulatedCall::isOutstanding)) {
            if (world.calm || world.oneIn(handlers.hangs(call) ? 6 : 2)) {
                handlers.finish(call);
            } else if (!call.member.isPush()
                    && !world.hasStopped()
                    && world.oneIn(3)
                    && !calls.open(call::equals).isEmpty()) {
                handlers.extend(call);
            }
        }
    }

    /** Checks that the push members have started all that they can. The runner must be idle. */
    void checkNothingWaits() {
        waiting.check(live, member -> member.isPush() && !member.paused && calls.hasRoom(member));
    }

    void clear() {
        live.clear();
    }
}
