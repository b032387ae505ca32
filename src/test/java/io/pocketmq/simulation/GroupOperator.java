package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.simulation.GroupModel.Progress;
import io.pocketmq.simulation.GroupModel.State;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** What an operator does to one group: resets it, ends its calls, deals with its dead letters, and watches its offsets. */
final class GroupOperator {
    private record Floor(TopicModel topic, long offset) {}

    private final World world;
    private final GroupModel expected;
    private final Calls calls;
    private final String name;
    /** Committed offsets that were flushed. Only a reset may take the group below them. */
    private final Map<MessageQueue, Floor> floors = new TreeMap<>();

    GroupOperator(World world, GroupModel expected, Calls calls) {
        this.world = world;
        this.expected = expected;
        this.calls = calls;
        this.name = expected.name;
    }

    void reset() {
        TopicModel topic = world.model.topic(world.pick(expected.topics));
        if (topic.created.isConfirmed()) {
            reset(topic);
        }
    }

    private void reset(TopicModel topic) {
        Map<MessageQueue, Long> before = committed();
        Map<MessageQueue, Long> targets = new TreeMap<>();
        List<Sent> kept =
                topic.messages().stream().filter(sent -> !sent.isExpired()).toList();
        Sent sample = kept.isEmpty() ? null : world.pick(kept);
        boolean alone = sample != null && world.oneIn(3);
        Outcome outcome;
        if (alone) {
            MessageQueue queue = new MessageQueue(topic.name, sample.queue);
            targets.put(queue, sample.offset);
            outcome = world.call(
                    "reset " + name + " to " + sample,
                    true,
                    () -> world.engine().admin().resetOffset(name, queue, sample.offset));
        } else {
            StartPosition position = sample != null && world.oneIn(2)
                    ? StartPosition.at(Instant.ofEpochMilli(sample.storedAtMillis))
                    : world.oneIn(2) ? StartPosition.earliest() : StartPosition.latest();
            outcome = world.call(
                    "reset " + name + " in " + topic.name + " to " + position,
                    true,
                    () -> targets.putAll(world.engine().admin().resetOffsets(name, topic.name, position)));
        }
        if (outcome == Outcome.REFUSED) {
            return;
        }
        calls.overtake(input -> input.topic == topic && (!alone || input.queue == sample.queue));
        floors.values().removeIf(floor -> floor.topic() == topic);
        if (outcome == Outcome.UNKNOWN) {
            expected.resetUnknown(topic);
            return;
        }
        world.scan();
        targets.forEach((queue, target) -> {
            expected.reset(topic.queue(queue.id()), target, target >= before.getOrDefault(queue, 0L), alone);
            floors.put(queue, new Floor(topic, target));
        });
    }

    /** Redrives or discards one dead letter. Returns whether there was one. */
    boolean resolveDeadLetter() {
        List<Sent> dead = deadLetters(false);
        if (dead.isEmpty()) {
            return false;
        }
        Sent message = world.pick(dead);
        Progress at = expected.of(message);
        boolean discard = !world.calm && world.oneIn(3);
        at.dead.clear();
        at.redriven = true;
        if (!discard) {
            world.budget.redrives(message);
        }
        Outcome outcome = world.call((discard ? "discard " : "redrive ") + message + " in " + name, true, () -> {
            boolean found = discard
                    ? world.engine().admin().discard(name, message.id)
                    : world.engine().admin().redrive(name, message.id);
            require(found, message, "is listed as dead, but was not found");
        });
        if (discard && outcome != Outcome.REFUSED) {
            at.state = outcome == Outcome.ACKNOWLEDGED ? State.DISCARDED : State.OPTIONAL;
        }
        return true;
    }

    /** Abandons the calls that have a message, which is mostly one that is running. */
    void abandon() {
        Sent message = pickTarget();
        if (message == null) {
            return;
        }
        List<SimulatedCall> having = calls.open(call -> call.inputs.stream()
                .anyMatch(input ->
                        input.offset == message.offset && input.queueName().equals(message.queueName())));
        boolean running = having.stream().anyMatch(call -> !call.revoked);
        // The engine may not have noticed yet that a call has run out.
        boolean inDoubt = having.stream().anyMatch(SimulatedCall::isOverdue);
        for (SimulatedCall call : having) {
            calls.fail(call);
            call.revoked = true;
        }
        world.call("abandon " + message + " in " + name, true, () -> {
            boolean found = world.engine().admin().abandon(name, message.queueName(), message.offset);
            require(found == running || (found && inDoubt), "Abandoning", message, "returned", found);
        });
    }

    /** Makes a dead letter of an owed message, unless the store says that it only waits its turn. */
    void deadLetter() {
        Sent message = pickTarget();
        if (message == null || message.topic.deleted.isPossible() || !expected.isOwed(message)) {
            return;
        }
        List<SimulatedCall> having = calls.open(call -> call.inputs.contains(message) && call.counts(message));
        boolean wasDead = expected.stateInStore(message) == MessageState.DEAD;
        AtomicBoolean made = new AtomicBoolean();
        AtomicBoolean waitsItsTurn = new AtomicBoolean();
        Outcome outcome = world.call("make a dead letter of " + message + " in " + name, true, () -> {
            try {
                made.set(world.engine().admin().deadLetter(name, message.queueName(), message.offset, "By hand"));
            } catch (IllegalStateException e) {
                require(e.getMessage().contains(" behind "), e);
                waitsItsTurn.set(true);
                world.engine().store().flush(); // As the call does when it succeeds.
            }
        });
        if (waitsItsTurn.get()) {
            world.note("  it waits its turn");
            require(having.stream().noneMatch(call -> call.inputs.get(0) == message), message, "was running");
            return;
        }
        having.forEach(call -> call.revoked = true);
        if (outcome != Outcome.REFUSED) {
            expected.failed(message);
        }
        if (outcome == Outcome.ACKNOWLEDGED) {
            require(made.get() != wasDead, "Making a dead letter of", message, "returned", made);
            expected.of(message).dead.confirm(true);
        }
    }

    /** Returns a message that a call has or had, or else one of the first that are owed, or null. */
    private Sent pickTarget() {
        List<SimulatedCall> open = calls.open(call -> !call.inputs.isEmpty());
        if (!open.isEmpty() && !world.oneIn(4)) {
            SimulatedCall call = world.pick(open);
            Sent input = world.pick(call.inputs);
            return call.revoked && input.topic.deleted.isPossible() ? null : input;
        }
        TopicModel topic = world.model.topic(world.pick(expected.topics));
        List<Sent> owed = topic.queues.isEmpty()
                ? List.of()
                : world.pick(topic.queues).messages.stream()
                        .filter(expected::isOwed)
                        .limit(3)
                        .toList();
        return owed.isEmpty() ? null : world.pick(owed);
    }

    private List<Sent> deadLetters(boolean afterStop) {
        calls.expire();
        List<Sent> listed = new ArrayList<>();
        world.observe(() -> world.engine()
                .admin()
                .deadLetters(name, Integer.MAX_VALUE)
                .forEach(dead -> listed.add(
                        world.model.recognise(dead.message(), dead.message().id()))));
        expected.deadLetters(listed, afterStop);
        return listed;
    }

    /** Notes the committed offsets now, and returns what to run once a flush has made them durable. */
    Runnable beforeFlush() {
        Map<MessageQueue, Long> offsets = committed();
        return () -> offsets.forEach(
                (queue, offset) -> floors.put(queue, new Floor(world.model.topic(queue.topic()), offset)));
    }

    private Map<MessageQueue, Long> committed() {
        Map<MessageQueue, Long> offsets = new LinkedHashMap<>();
        for (String topicName : expected.topics) {
            TopicModel topic = world.model.topic(topicName);
            for (int id = 0; topic.created.isConfirmed() && id < topic.queues.size(); id++) {
                MessageQueue queue = new MessageQueue(topicName, id);
                world.observe(() -> world.engine()
                        .offsets()
                        .committed(name, queue)
                        .ifPresent(offset -> offsets.put(queue, offset)));
            }
        }
        return offsets;
    }

    /** Checks the dead letters and the offsets that a stop has left. */
    void reopened() {
        deadLetters(true);
        Map<MessageQueue, Long> offsets = committed();
        offsets.forEach((queue, offset) ->
                require(offset <= world.engine().store().maxOffset(queue), name, "is past the end of", queue));
        floors.forEach((queue, floor) -> require(
                floor.topic().deleted.isConfirmed() || offsets.getOrDefault(queue, 0L) >= floor.offset(),
                name,
                "went back from",
                floor.offset(),
                "in",
                queue));
    }
}
