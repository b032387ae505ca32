package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.simulation.GroupModel.Progress;
import io.pocketmq.simulation.GroupModel.State;
import io.pocketmq.simulation.Host.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One consumer group of the simulation: its members and their handler, and what an operator does to it. */
final class Group {
    /** The topic that handlers publish to. It is never deleted. */
    static final String OUTPUT = "out";

    private static final int RETRIES = 2;

    private record Floor(TopicModel topic, long offset) {}

    private record Running(List<Sent> inputs, List<Sent> overtaken) {}

    private final World world;
    private final GroupModel expected;
    private final String name;
    private final boolean pulls;
    private final int callSize;
    private final RetryPolicy retry;
    private final List<PushConsumer> members = new ArrayList<>();
    private final List<Running> running = new ArrayList<>();
    /** Committed offsets that were flushed. Only a reset may take the group below them. */
    private final Map<MessageQueue, Floor> floors = new TreeMap<>();

    private PullConsumer puller;
    /** A poll runs other groups' handlers, which must not close the member under it. */
    private boolean polling;

    Group(World world, String name, Ordering ordering, boolean pulls) {
        this.world = world;
        this.name = name;
        this.pulls = pulls;
        callSize = world.oneIn(4) ? 3 : 1;
        retry = RetryPolicy.fixed(Duration.ofMillis(world.oneIn(3) ? 5000 : 200), RETRIES);
        TagFilter filter = world.oneIn(2) ? TagFilter.all() : TagFilter.of("wanted");
        expected = new GroupModel(name, ordering, filter, world.oneIn(5), world.model, world.plan);
    }

    boolean isLive() {
        return puller != null || !members.isEmpty();
    }

    void join() {
        if (puller != null || members.size() == 3) {
            return;
        }
        ConsumerBuilder builder = world.engine().consumer(name).ordering(expected.ordering);
        GroupModel.TOPICS.forEach(topic -> builder.subscribe(topic, expected.filter));
        if (pulls) {
            world.call("join " + name, false, () -> puller = builder.pull());
            return;
        }
        builder.retry(retry).concurrency(world.random.nextInt(1, 4)).prefetch(world.oneIn(2) ? 4 : 64, 1 << 20);
        if (expected.continuesAfterDeadLetter) {
            builder.continueAfterDeadLetter();
        }
        world.call(
                "join " + name,
                false,
                () -> members.add(
                        callSize == 1
                                ? builder.start(delivery -> handle(List.of(delivery)))
                                : builder.startBatch(callSize, this::handle)));
    }

    void leave() {
        if (puller != null && !polling) {
            world.call("leave " + name, false, puller::close);
            puller = null;
        } else if (!members.isEmpty()) {
            world.call("leave " + name, false, members.remove(world.random.nextInt(members.size()))::close);
        }
    }

    private void handle(List<Delivery> deliveries) throws IOException {
        if (world.isDead()) {
            throw new Crash("before a handler");
        }
        List<Sent> inputs = receive(deliveries.stream().map(Delivery::message).toList());
        List<Sent> overtaken = takeAWhile(inputs);
        List<Batch> outputs = new ArrayList<>();
        try {
            for (int i = 0; i < inputs.size(); i++) {
                Sent input = inputs.get(i);
                outputs.add(world.oneIn(2) ? null : publish(input, deliveries.get(i)));
                boolean poison = (input.serial + name.length()) % 17 == 0 && !expected.of(input).redriven;
                if (!world.calm && (poison || world.oneIn(8))) {
                    throw new IOException("The handler failed, as planned");
                }
            }
        } catch (IOException | RuntimeException e) {
            world.note("    and fails: " + e.getMessage());
            inputs.stream().filter(input -> !overtaken.contains(input)).forEach(expected::failed);
            throw e;
        }
        for (int i = 0; i < inputs.size(); i++) {
            if (overtaken.contains(inputs.get(i))) {
                continue;
            }
            expected.handled(inputs.get(i), outputs.get(i) != null, world.host.drive.failures());
            if (outputs.get(i) != null) {
                world.note("    and sends " + outputs.get(i));
                outputs.get(i).stored.attempt();
            }
        }
    }

    /** Lets other work go on in the middle of a call. Returns the inputs whose outcome a reset has made void meanwhile. */
    private List<Sent> takeAWhile(List<Sent> inputs) {
        List<Sent> overtaken = new ArrayList<>();
        running.add(new Running(inputs, overtaken));
        try {
            if (!world.calm && world.oneIn(12)) {
                world.meanwhile.run();
            }
        } catch (RuntimeException e) {
            world.remember(new AssertionError(e));
        } finally {
            running.remove(running.size() - 1);
        }
        if (world.isDead()) {
            throw new Crash("in a handler");
        }
        return overtaken;
    }

    private void checkNoOverlap(Sent input) {
        for (Running call : running) {
            for (Sent other : call.inputs()) {
                boolean same = other == input && !call.overtaken().contains(other);
                require(!same && !expected.excludes(other, input), name, "got", input, "while it still had", other);
            }
        }
    }

    private List<Sent> receive(List<StoredMessage> messages) {
        List<Sent> inputs = new ArrayList<>();
        try {
            world.scan();
            for (StoredMessage stored : messages) {
                Sent input = world.model.recognise(stored, stored.id());
                world.note("  " + name + " gets " + input);
                require(
                        input.queued.isConfirmed()
                                && input.queue == stored.queue().id()
                                && input.offset == stored.offset(),
                        input,
                        "was delivered as",
                        stored);
                checkNoOverlap(input);
                expected.deliver(input, inputs, world.host.drive.failures());
                inputs.add(input);
            }
        } catch (AssertionError | RuntimeException e) {
            world.remember(e instanceof AssertionError failure ? failure : new AssertionError(e));
        }
        return inputs;
    }

    private Batch publish(Sent input, Delivery delivery) {
        Batch output = world.model.newBatch(world.host.nowMillis());
        int pass = expected.of(input).pass;
        output.onPublished = () -> expected.published(input, pass, output);
        world.model.add(output, Message.builder(OUTPUT).body(name + input.serial));
        if (world.oneIn(8)) {
            Message.Builder second = Message.builder(OUTPUT);
            world.model.add(output, world.oneIn(2) ? second : second.delay(Duration.ofSeconds(1)));
        }
        output.messages().forEach(delivery::send);
        return output;
    }

    /** Polls, and then commits or rewinds. Returns whether there was anything to poll. */
    boolean poll() {
        List<StoredMessage> polled = new ArrayList<>();
        if (puller == null) {
            return false;
        }
        polling = true;
        Outcome asked = world.call("poll", false, () -> polled.addAll(puller.poll(20, Duration.ZERO)));
        polling = false;
        if (asked != Outcome.ACKNOWLEDGED) {
            return false;
        }
        List<Sent> inputs = receive(polled);
        Outcome outcome = !world.calm && world.oneIn(4) ? Outcome.REFUSED : world.call("commit", false, puller::commit);
        if (outcome == Outcome.REFUSED) {
            world.call("rewind", false, puller::rewind);
        } else {
            inputs.forEach(input -> expected.handled(input, false, world.host.drive.failures()));
        }
        return !polled.isEmpty();
    }

    void reset(TopicModel topic) {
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
        for (Running call : running) {
            call.inputs().stream()
                    .filter(input -> input.topic == topic && (!alone || input.queue == sample.queue))
                    .forEach(call.overtaken()::add);
        }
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

    private List<Sent> deadLetters(boolean afterStop) {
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
        for (String topicName : GroupModel.TOPICS) {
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

    void reopened(boolean clean, boolean exists) {
        members.clear();
        puller = null;
        expected.reopened(clean, world.host.drive.failures());
        if (!exists) {
            return;
        }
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

    /** Returns whether the store says that the group has nothing left to do. */
    boolean isIdle() {
        var lag = world.engine().admin().lag(name);
        return lag.total() + lag.retrying() + lag.parked() + lag.dead() == 0;
    }

    void checkDrained() {
        expected.drained(world.engine().admin().lag(name).lost());
        require(isIdle(), name, "still lags:", world.engine().admin().lag(name));
    }
}
