package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * The model of one group's leases: checks each delivery, and knows which calls are open and which were revoked. It never
 * asks the engine about a lease, but works that out from the clock and from what the simulation has done.
 */
final class Calls {
    private final World world;
    private final GroupModel expected;
    private final List<SimulatedCall> open = new ArrayList<>();

    Calls(World world, GroupModel expected) {
        this.world = world;
        this.expected = expected;
    }

    /** Checks that a member may have these messages now, and opens the call. */
    SimulatedCall begin(SimulatedMember member, List<Delivery> deliveries) {
        List<Sent> inputs = recognise(deliveries.stream().map(Delivery::message).toList());
        world.check(() -> {
            require(!member.paused && !member.closed, member, "is paused or closed, but got", inputs);
            // A run of blocking calls in one queue is one lease, which goes on after the concurrency is lowered.
            boolean inRun = expected.ordering == Ordering.QUEUE && member.style != SimulatedMember.Style.ASYNC;
            require(inRun || !member.isPush() || hasRoom(member), member, "got", inputs, "beyond its concurrency");
            for (int i = 0; i < inputs.size(); i++) {
                expected.leased(inputs.get(i), deliveries.get(i).attempt());
            }
        });
        SimulatedCall call = new SimulatedCall(member, deliveries, inputs, world.host.runner);
        if (member.timeoutMillis > 0) {
            call.limitTo(member.timeoutMillis);
        }
        open.add(call);
        return call;
    }

    /** Checks messages that were delivered together, and returns what the model knows them as. */
    List<Sent> recognise(List<StoredMessage> messages) {
        List<Sent> inputs = new ArrayList<>();
        world.check(() -> {
            world.scan();
            expire();
            expected.checkAcknowledgements();
            for (StoredMessage stored : messages) {
                Sent input = world.model.recognise(stored, stored.id());
                world.note("  " + expected.name + " gets " + input);
                require(
                        input.queued.isConfirmed()
                                && input.queue == stored.queue().id()
                                && input.offset == stored.offset(),
                        input,
                        "was delivered as",
                        stored);
                checkNoOverlap(input, inputs);
                expected.deliver(input, inputs, world.host.drive.failures());
                inputs.add(input);
            }
        });
        return inputs;
    }

    private void checkNoOverlap(Sent input, List<Sent> sameCall) {
        for (SimulatedCall call : running()) {
            for (Sent other : call.inputs) {
                boolean same = other == input && !call.overtaken.contains(other);
                require(!same && !expected.excludes(other, input), expected.name, "got", input, "during", call);
            }
        }
        for (Sent other : sameCall) {
            require(
                    other != input && (expected.ordering != Ordering.KEY || !expected.excludes(other, input)),
                    expected.name,
                    "got",
                    input,
                    "in one call with",
                    other);
        }
    }

    /** Closes a call that is about to report, and settles whether it has run out. */
    void end(SimulatedCall call) {
        if (call.member.isPush() && call.isOverdue() && !world.isDead()) {
            // A handler's timeout takes effect when the group's alarm runs, so leave no doubt that it has.
            expire();
            open.remove(call);
            world.host.runner.runUntilIdle();
        }
        expire();
        open.remove(call);
    }

    /** Revokes the calls whose time is up. */
    void expire() {
        for (SimulatedCall call : open) {
            if (!call.revoked && call.isOverdue()) {
                world.note("  time is up for " + call);
                fail(call);
                call.revoked = true;
            }
        }
    }

    /** Notes that a call has failed as a whole. In a queue's order, only its first message is to blame. */
    void fail(SimulatedCall call) {
        call.inputs.stream()
                .limit(expected.ordering == Ordering.QUEUE ? 1 : Long.MAX_VALUE)
                .filter(call::counts)
                .forEach(input -> {
                    world.budget.fails(expected, input);
                    expected.failed(input);
                });
    }

    /** Returns the calls that have not reported yet, revoked ones too. */
    List<SimulatedCall> open(Predicate<SimulatedCall> test) {
        expire();
        return open.stream().filter(test).toList();
    }

    /** Returns the calls that still have their leases. */
    List<SimulatedCall> running() {
        return open(call -> !call.revoked);
    }

    boolean hasRoom(SimulatedMember member) {
        return open(call -> !call.revoked && call.member == member).size() < member.concurrency;
    }

    /** Notes that the queues of some messages were reset. */
    void overtake(Predicate<Sent> wasReset) {
        running().forEach(call -> call.inputs.stream().filter(wasReset).forEach(call.overtaken::add));
    }

    /** Forgets the calls of a process that has stopped. */
    void clear() {
        expire();
        open.clear();
    }
}
