package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.message.Message;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The application's side of one group: handlers and receivers that send, succeed, fail, take their time or hang. Each
 * tells the model what it reports just before it tells the engine. A revoked call reports as any other does, but the model
 * hears nothing of it, so its acknowledgement or its output fails the seed.
 */
final class Handlers {
    private final World world;
    private final GroupModel expected;
    private final Calls calls;

    Handlers(World world, GroupModel expected, Calls calls) {
        this.world = world;
        this.expected = expected;
        this.calls = calls;
    }

    /** The blocking handler, for one message or a batch. */
    void handle(SimulatedMember member, List<Delivery> deliveries) throws IOException {
        dieIfDead("before a handler");
        SimulatedCall call = calls.begin(member, deliveries);
        try {
            takeAWhile(call);
        } finally {
            calls.end(call);
        }
        dieIfDead("in a handler");
        work(call);
    }

    /** The asynchronous handler. Its stage completes before it returns, in a later step, or by a later action. */
    CompletionStage<?> start(SimulatedMember member, Delivery delivery) {
        dieIfDead("before a handler");
        SimulatedCall call = calls.begin(member, List.of(delivery));
        sendEarly(call);
        if (world.oneIn(4)) {
            takeAWhile(call);
        }
        dieIfDead("in a handler");
        call.stage = new CompletableFuture<>();
        if (world.calm || (!hangs(call) && !world.oneIn(5))) {
            if (world.oneIn(2)) {
                finish(call);
            } else {
                finishSoon(call);
            }
        }
        return call.stage;
    }

    /** Takes in the leases that a receiver got, and returns their calls. */
    List<SimulatedCall> received(SimulatedMember member, List<Lease> leases, int invisibleMillis) {
        List<SimulatedCall> begun = new ArrayList<>();
        for (Lease lease : leases) {
            SimulatedCall call = calls.begin(member, List.of(lease));
            call.limitTo(invisibleMillis);
            sendEarly(call);
            begun.add(call);
        }
        return begun;
    }

    /** Returns whether a call is of the hot key, in a seed where that is slow. */
    boolean hangs(SimulatedCall call) {
        return world.plan.hotKey()
                && !world.calm
                && call.inputs.stream().anyMatch(input -> SimulationPlan.HOT_KEY.equals(input.message.key()));
    }

    /** Finishes an outstanding call in one of the runner's next steps, as another thread would. */
    void finishSoon(SimulatedCall call) {
        world.host.runner.execute(() -> finish(call));
    }

    /** Completes a stage or settles a lease, whether or not it was revoked, unless that has been done. */
    void finish(SimulatedCall call) {
        if (world.isDead() || calls.open(call::equals).isEmpty()) {
            return;
        }
        world.check(() -> {
            world.call("finish " + call, false, () -> calls.end(call));
            if (world.isDead()) {
                return;
            } else if (call.member.isPush()) {
                world.call("  complete its stage", false, () -> complete(call));
            } else {
                settle(call, (Lease) call.deliveries.get(0), call.inputs.get(0));
            }
        });
    }

    void extend(SimulatedCall call) {
        int millis = world.random.nextInt(1, 4000);
        boolean kept = call.counts(call.inputs.get(0));
        Lease lease = (Lease) call.deliveries.get(0);
        world.call("extend " + call + " by " + millis, false, () -> {
            boolean extended = lease.extend(Duration.ofMillis(millis));
            require(extended == kept || world.hasStopped(), "Extending", call, "returned", extended);
            if (extended) {
                call.limitTo(millis);
            } else {
                // One that a reset overtook has kept its key busy until now.
                call.revoked = true;
            }
        });
    }

    private void complete(SimulatedCall call) {
        try {
            work(call);
        } catch (IOException | PocketMQException e) {
            if (world.oneIn(4)) {
                call.stage.cancel(false);
            } else {
                call.stage.completeExceptionally(e);
            }
            return;
        }
        call.stage.complete(null);
    }

    private void settle(SimulatedCall call, Lease lease, Sent input) {
        boolean sent = world.call("  send", false, () -> maybeSend(call, 0)) == Outcome.ACKNOWLEDGED;
        if (world.isDead()) {
            return;
        } else if (!sent || fails(input)) {
            calls.fail(call);
            world.call("  refuse it", false, () -> refuse(lease));
            return;
        }
        done(call, input);
        AtomicBoolean acknowledged = new AtomicBoolean();
        Outcome outcome = world.call("  ack", false, () -> acknowledged.set(lease.ack()));
        if (outcome == Outcome.REFUSED && call.counts(input)) {
            expected.notRecorded(input, call.outputs.get(input));
        } else if (outcome == Outcome.ACKNOWLEDGED && !world.hasStopped()) {
            require(acknowledged.get() == call.counts(input), "The ack of", call, "returned", acknowledged);
            require(!acknowledged.get() || expected.isConsumed(input), "The ack of", call, "was not written");
        }
    }

    /** Goes through a call's messages, and throws, returns early or returns at the end. */
    private void work(SimulatedCall call) throws IOException {
        List<Sent> refused = new ArrayList<>();
        try {
            for (int i = 0; i < call.inputs.size(); i++) {
                maybeSend(call, i);
                if (fails(call.inputs.get(i))) {
                    boolean throwsIt = world.oneIn(2);
                    if (!throwsIt || world.oneIn(8)) {
                        refuse(call.deliveries.get(i));
                        refused.add(call.inputs.get(i));
                    }
                    if (throwsIt) {
                        throw new IOException("The handler failed, as planned");
                    } else if (world.oneIn(2)) {
                        break;
                    }
                }
            }
        } catch (IOException | RuntimeException e) {
            world.note("    " + call + " fails: " + e.getMessage());
            calls.fail(call);
            throw e;
        }
        for (Sent input : call.inputs) {
            if (!refused.contains(input)) {
                done(call, input);
                continue;
            }
            world.note("    " + call + " refuses " + input);
            if (call.counts(input)) {
                world.budget.fails(expected, input);
                expected.failed(input);
            }
            if (expected.ordering == Ordering.QUEUE) {
                return; // The rest come again, whatever the handler did with them.
            }
        }
    }

    private boolean fails(Sent input) {
        boolean poison = (input.serial + expected.name.length()) % 17 == 0 && !expected.of(input).redriven;
        return !world.calm && (poison || world.oneIn(8));
    }

    private void refuse(Delivery delivery) {
        if (world.oneIn(5)) {
            delivery.deadLetter("The handler gave up, as planned");
        } else {
            delivery.retryAfter(Duration.ofMillis(world.oneIn(4) ? 0 : world.random.nextInt(1500)));
        }
    }

    private void done(SimulatedCall call, Sent input) {
        SentBatch output = call.outputs.get(input);
        if (call.counts(input)) {
            world.note("    " + expected.name + " is done with " + input + (output == null ? "" : ", sends " + output));
            expected.handled(input, output != null, world.host.drive.failures());
            if (output != null) {
                output.released = world.wall.now();
                expected.of(input).quietAt = world.host.drive.changes();
                output.stored.attempt();
            }
        }
    }

    /** Sends while the lease is still good. In a store with limits, the room that this finds could be gone by the end. */
    private void sendEarly(SimulatedCall call) {
        if (!world.plan.hasLimits() && !call.inputs.isEmpty() && !world.hasStopped() && world.oneIn(3)) {
            maybeSend(call, 0);
        }
    }

    private void maybeSend(SimulatedCall call, int index) {
        Sent input = call.inputs.get(index);
        if (call.outputs.containsKey(input) || (expected.target == null && world.oneIn(2))) {
            return;
        }
        SentBatch output = world.model.newBatch();
        int pass = expected.of(input).pass;
        output.onPublished = () -> expected.published(input, pass, output);
        SimulatedTerms terms = world.plan.terms();
        boolean hasIds = expected.target == null && terms.maxIds() == 0;
        outputs(input)
                .forEach(message -> world.model.add(output, hasIds ? world.producers.identified(message) : message));
        Delivery delivery = call.deliveries.get(index);
        output.messages().forEach(delivery::send);
        if (world.oneIn(8)) {
            Optional.ofNullable(world.resends.duplicateFor(world.model.topic(SimulatedGroup.OUTPUT)))
                    .ifPresent(delivery::send);
        }
        if (terms.cancelsByKey() && world.oneIn(4)) {
            world.cancellations.inHandler(delivery, output);
        }
        call.outputs.put(input, output);
    }

    private List<Message.Builder> outputs(Sent input) {
        if (expected.target != null) {
            world.coverage.add(Feat.RAN_A_PIPELINE);
            return Pipeline.outputs(input, expected.target);
        }
        Message.Builder first = Message.builder(SimulatedGroup.OUTPUT).body(expected.name + input.serial);
        if (!world.oneIn(8)) {
            return List.of(first);
        }
        Message.Builder second = Message.builder(SimulatedGroup.OUTPUT);
        return List.of(first, world.oneIn(2) ? second : second.delay(Duration.ofSeconds(1)));
    }

    /** Lets other work go on, or time pass, in the middle of a call. */
    private void takeAWhile(SimulatedCall call) {
        if (!world.calm && world.oneIn(12)) {
            world.check(world.meanwhile);
        }
        if (!world.calm && world.oneIn(hangs(call) ? 8 : call.member.timeoutMillis > 0 ? 20 : 100)) {
            world.check(world.linger);
        }
    }

    private void dieIfDead(String where) {
        if (world.isDead()) {
            throw new Crash(where);
        }
    }
}
