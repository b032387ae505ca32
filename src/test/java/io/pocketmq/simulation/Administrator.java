package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The simulation's operator: changes topics, commits offsets by hand, and looks at the store from outside. */
final class Administrator {
    private final World world;
    private final Model model;
    private boolean readsEverything;

    Administrator(World world) {
        this.world = world;
        this.model = world.model;
    }

    void changeTopic() {
        TopicModel topic = model.topic(world.pick(GroupModel.TOPICS));
        Engine engine = world.engine();
        model.topicsInDoubt = true;
        if (!topic.created.isConfirmed()) {
            createTopic(topic);
        } else if (topic.name.equals("b") && world.oneIn(2)) {
            if (world.attempt(
                            topic.deleted,
                            "delete b",
                            true,
                            () -> engine.admin().deleteTopic("b"))
                    == Outcome.ACKNOWLEDGED) {
                model.forget(topic);
            }
        } else {
            int queues = world.random.nextInt(1, 6);
            topic.attemptedQueues = queues;
            if (world.call(
                            "resize " + topic.name + " to " + queues,
                            true,
                            () -> engine.admin().resizeTopic(topic.name, queues))
                    == Outcome.ACKNOWLEDGED) {
                topic.writeQueues = queues;
            }
        }
    }

    void createTopic(TopicModel topic) {
        model.topicsInDoubt = true;
        topic.writeQueues = topic.name.equals(SimulatedGroup.OUTPUT) ? 1 : world.random.nextInt(1, 4);
        world.attempt(
                topic.created,
                "create " + topic.name + " with " + topic.writeQueues,
                true,
                () -> world.engine().admin().createTopic(topic.name, topic.writeQueues));
    }

    /** Gives a topic a shorter or a longer age, perhaps with a time to live, or takes its own retention away. */
    void changeRetention() {
        TopicModel topic = model.topic(world.pick(List.of("a", "b", Producers.UNREAD)));
        Retention retention = Retention.ofAge(Duration.ofSeconds(world.oneIn(2) ? world.random.nextInt(3, 12) : 7200));
        if (world.oneIn(2)) {
            retention = retention.withTimeToLive(Duration.ofSeconds(world.random.nextInt(3, 20)));
        }
        setRetention(topic, world.oneIn(5) ? null : retention);
    }

    /** Sets a topic's retention, or clears it if that is null. The topic with a quota keeps that until the calm. */
    void setRetention(TopicModel topic, Retention wanted) {
        if (!topic.created.isConfirmed()) {
            return;
        }
        Optional<Retention> retention = !world.plan.hasQuota(topic) || world.calm
                ? Optional.ofNullable(wanted)
                : Optional.of(Objects.requireNonNullElse(wanted, world.plan.retention())
                        .withMaxBytes(SimulationPlan.SMALLEST_BUDGET)
                        .withWhenFull(world.plan.terms().quota()));
        Admin admin = world.engine().admin();
        // In SYNC the force of this call may show messages, which the old retention may have been applied to.
        boolean isNew = topic.retentions.add(retention);
        Outcome outcome = world.call(
                "keep " + topic.name + " by " + retention,
                true,
                () -> retention.ifPresentOrElse(
                        own -> admin.setRetention(topic.name, own), () -> admin.clearRetention(topic.name)));
        world.scan();
        if (outcome == Outcome.ACKNOWLEDGED) {
            world.setRetention(topic, retention);
            retention.ifPresent(own -> world.coverage.add(Feat.GAVE_A_TOPIC_A_RETENTION));
        } else if (outcome == Outcome.REFUSED && isNew) {
            topic.retentions.remove(retention);
        }
    }

    /** Moves the {@code OffsetStore} group in its queues, mostly to the end. */
    void commitOffsets() {
        for (TopicModel topic : List.copyOf(model.topics.values())) {
            for (int id = 0; follows(topic) && id < topic.queues.size(); id++) {
                TopicModel.Queue queue = topic.queue(id);
                MessageQueue name = new MessageQueue(topic.name, id);
                int end = queue.messages.size();
                long offset = world.calm || !world.oneIn(5) ? end : world.random.nextLong(queue.min, end + 1L);
                TopicModel.Commit commit = new TopicModel.Commit(offset, new Fact(model.clock));
                queue.commits.add(commit);
                Outcome outcome = world.attempt(
                        commit.stored(),
                        "commit " + name + " at " + offset,
                        world.plan.sync(),
                        () -> world.engine().offsets().commit(Audit.LEDGER, name, offset));
                if (outcome == Outcome.REFUSED) {
                    queue.commits.remove(commit);
                }
                if (outcome != Outcome.ACKNOWLEDGED) {
                    return;
                }
                world.scan();
            }
        }
    }

    /** The unread topic gets this group only if the store cannot be expected to drain around it. */
    private boolean follows(TopicModel topic) {
        if (topic.name.equals(Producers.UNREAD)) {
            readsEverything |= world.calm && world.budget.mayBeOverdrawn();
            return readsEverything && topic.created.isConfirmed();
        }
        return topic.created.isConfirmed() && !Pipeline.topics(world.plan).contains(topic.name);
    }

    /** Reads the live store as another process would. It must see every message that the owner has shown. */
    void readBeside() {
        world.note("read from another process");
        world.observe(() -> {
            Engine reader = Engine.read(world.host.drive.mountForReading());
            for (TopicInfo info : model.topicsOf(reader)) {
                for (int id = 0; id < info.readableQueues(); id++) {
                    MessageQueue queue = new MessageQueue(info.name(), id);
                    int end = model.topic(info.name()).queue(id).messages.size();
                    require(reader.store().maxOffset(queue) >= end, "A reader misses the end of", queue);
                }
            }
            reader.close();
        });
    }
}
