package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;

/** What one group is owed, and what it must not be given again. */
final class GroupModel {
    /** The topics of every group but the stages of a pipeline. */
    static final List<String> TOPICS = List.of("a", "b");

    static final int RETRIES = 2;

    enum State {
        /** It must be delivered. */
        OWED,
        /** Its handler reported it done, on a good lease. It comes again only after a fault, and never once the handler's output is published. */
        HANDLED,
        /** A reset passed it or had an unknown outcome, or it was acknowledged before an unclean stop. */
        OPTIONAL,
        DISCARDED
    }

    /** One message in this group. */
    static final class Progress {
        final Fact dead;
        /** The output that was published for each pass. A reset starts another pass. */
        final Map<Integer, SentBatch> published = new HashMap<>();

        State state = State.OWED;
        int pass;
        int calls;
        boolean hasOutput;
        boolean hasFailed;
        /** How many failures of its calls may have counted as attempts. */
        int failures;
        /** How many unclean stops it has been through. */
        int crashes;

        boolean redriven;
        /** A reset of one queue owes nothing to the order of the others. */
        boolean resetAlone;
        /** The count of upsets when it was handled. */
        long upsets;

        /** The count of the drive's changes when its handler last returned with an output. */
        long quietAt;

        Progress(Fact.Clock clock) {
            dead = new Fact(clock);
        }

        /** One crash never counts, but each later one may. */
        int crashesThatMayCount() {
            return Math.max(0, crashes - 1);
        }

        boolean isPublished() {
            return published.containsKey(pass);
        }

        boolean awaitsOutput() {
            return state == State.HANDLED && hasOutput && !isPublished();
        }
    }

    final String name;
    final List<String> topics;

    /** The topic that a stage of a pipeline sends to, or null. */
    final String target;

    final Ordering ordering;
    final MessageFilter filter;
    final boolean continuesAfterDeadLetter;

    private final World world;
    private final Model model;
    private final SimulationPlan plan;
    private final Map<Sent, Progress> progress = new LinkedHashMap<>();

    GroupModel(String name, List<String> topics, String target, Ordering ordering, MessageFilter filter, World world) {
        this.topics = topics;
        this.target = target;
        this.name = name;
        this.ordering = ordering;
        this.filter = filter;
        this.continuesAfterDeadLetter = world.oneIn(5);
        this.world = world;
        this.model = world.model;
        this.plan = world.plan;
    }

    /** Returns the name of the broadcast member whose group this is, or null. */
    String broadcastId() {
        int at = name.indexOf('@');
        return at < 0 ? null : name.substring(at + 1);
    }

    Progress of(Sent message) {
        return progress.computeIfAbsent(message, absent -> new Progress(model.clock));
    }

    /** Checks that a message may be delivered now, after the others in the same call. */
    void deliver(Sent message, List<Sent> sameCall, long upsets) {
        Progress at = of(message);
        require(filter.matches(message.message), name, "got", message, "despite its filter");
        require(!model.hasRunOut(message), name, "got", message, "after its time to live");
        require(!at.isPublished(), name, "got", message, "again, although its output was published");
        require(at.state != State.DISCARDED, name, "got", message, "after it was discarded");
        require(!at.dead.isConfirmed(), name, "got the dead letter", message);
        require(
                at.state != State.HANDLED || at.upsets != upsets || plan.hasBudget(),
                name,
                "got",
                message,
                "again, although nothing had gone wrong");
        if (target != null && at.awaitsOutput() && at.upsets == upsets) {
            world.coverage.add(Feat.HAD_A_STAGE_WAIT_FOR_ROOM);
            require(at.quietAt != world.host.drive.changes(), name, "got", message, "again before there was room");
        }
        for (Sent earlier : before(message)) {
            require(!isOwed(earlier) || sameCall.contains(earlier), name, "got", message, "before", earlier);
        }
        at.calls++;
    }

    /** Notes that the members have changed. Whoever takes a queue over may try once more whether there is room. */
    void membersChanged() {
        progress.values().forEach(at -> at.quietAt = -1);
    }

    /** Notes that a lease has a message, which is therefore owed, and checks that only failures have cost it attempts. */
    void leased(Sent message, int attempt) {
        Progress at = of(message);
        require(attempt <= 1 + at.failures + at.crashesThatMayCount(), name, "got", message, "as attempt", attempt);
        at.state = State.OWED;
    }

    /** Checks that the store has acknowledged nothing that is still owed, and given up on nothing that has not failed. */
    void checkAcknowledgements() {
        if (world.hasStopped()) {
            return;
        }
        forEachInStore((message, state) -> {
            if (state == MessageState.CONSUMED) {
                require(!isOwed(message), name, "acknowledged", message, "which nobody reported done on a good lease");
            } else if (state == MessageState.DEAD) {
                Progress at = of(message);
                at.hasFailed |= at.crashesThatMayCount() > RETRIES;
                require(at.hasFailed, name, "gave up on", message, "which never failed");
            }
        });
    }

    /** Visits every message that has entered the group's topics, with what the store has recorded of it. */
    void forEachInStore(BiConsumer<Sent, MessageState> visitor) {
        for (String topicName : topics) {
            TopicModel topic = model.topic(topicName);
            for (int id = 0; id < topic.queues.size(); id++) {
                List<Sent> messages = topic.queue(id).messages;
                List<MessageState> states = StoredProgress.of(world.engine(), name, topicName, id, messages);
                for (int i = 0; i < states.size(); i++) {
                    visitor.accept(messages.get(i), states.get(i));
                }
            }
        }
    }

    MessageState stateInStore(Sent message) {
        return StoredProgress.of(world.engine(), name, message.topic.name, message.queue, List.of(message))
                .get(0);
    }

    boolean isConsumed(Sent message) {
        return stateInStore(message) == MessageState.CONSUMED;
    }

    /** Returns whether the ordering forbids handling two messages at once, even if their topic was deleted in between. */
    boolean excludes(Sent first, Sent second) {
        String key = first.message.key();
        boolean sameKey = key != null && key.equals(second.message.key());
        return first.topic.name.equals(second.topic.name)
                && (ordering == Ordering.QUEUE ? first.queue == second.queue : ordering == Ordering.KEY && sameKey);
    }

    void handled(Sent message, boolean hasOutput, long upsets) {
        Progress at = of(message);
        at.state = State.HANDLED;
        at.hasOutput = hasOutput;
        at.upsets = upsets;
    }

    void failed(Sent message) {
        of(message).state = State.OWED;
        of(message).hasFailed = true;
        of(message).failures++;
    }

    /** Takes back {@link #handled}, for a receiver whose acknowledgement was refused. */
    void notRecorded(Sent message, SentBatch output) {
        of(message).state = State.OWED;
        if (output != null) {
            output.stored.clear();
        }
    }

    void published(Sent message, int pass, SentBatch output) {
        SentBatch earlier = of(message).published.put(pass, output);
        require(earlier == null, name, "published twice for", message, "in", earlier, "and", output);
    }

    /** Applies a reset of one queue. Unfinished messages below the target stay owed unless it moved ahead. */
    void reset(TopicModel.Queue queue, long target, boolean ahead, boolean alone) {
        for (Sent message : queue.messages) {
            Progress at = of(message);
            if (message.offset >= target) {
                restart(at, State.OWED);
                at.resetAlone = alone;
            } else if (ahead && (at.state == State.OWED || at.awaitsOutput())) {
                at.state = State.OPTIONAL;
            }
        }
    }

    void resetUnknown(TopicModel topic) {
        topic.messages().forEach(message -> restart(of(message), State.OPTIONAL));
    }

    private static void restart(Progress at, State state) {
        at.pass++;
        at.state = state;
        at.dead.clear();
    }

    /** Checks the store's dead letters. After a stop, only the promised ones have to be among them. */
    void deadLetters(List<Sent> listed, boolean afterStop) {
        require(listed.stream().distinct().count() == listed.size(), name, "has a dead letter twice:", listed);
        progress.forEach((message, at) -> {
            if (listed.contains(message)) {
                at.dead.confirm(false);
            } else if (!message.topic.deleted.isPossible()) {
                require(!(afterStop ? at.dead.isPromised() : at.dead.isConfirmed()), name, "lost the dead", message);
                at.dead.clear();
            }
        });
        for (Sent message : listed) {
            Progress at = of(message);
            require(at.hasFailed && !at.isPublished() && at.state != State.DISCARDED, message, "is dead in", name);
        }
    }

    /** Forgets the outputs and messages that a stop has lost. An output is in the log just if its acknowledgement is. */
    void reopened(boolean clean, long upsets) {
        progress.forEach((message, at) -> {
            at.published.values().removeIf(output -> !output.stored.isPossible());
            require(message.queued.isConfirmed() || at.published.isEmpty(), "An output outlived its input", message);
            if (at.awaitsOutput()) {
                require(
                        !clean || at.upsets != upsets || plan.hasLimits() || message.topic.deleted.isPossible(),
                        "A clean stop lost the output of",
                        message,
                        "in",
                        name);
                at.state = State.OWED;
            } else if (at.state == State.HANDLED && !at.hasOutput && !clean) {
                boolean exists = message.queued.isConfirmed() && !message.topic.deleted.isPossible();
                at.state = exists && !isConsumed(message) ? State.OWED : State.OPTIONAL;
            }
        });
        progress.keySet().removeIf(message -> !message.queued.isConfirmed());
    }

    /** Notes an unclean stop, which may have come during recovery from a clean one. */
    void crashed() {
        topics.forEach(topic -> model.topic(topic).messages().forEach(message -> of(message).crashes++));
    }

    /** Checks that nothing is owed any more, and that what retention or a time to live took from the group was counted. */
    void drained(long reportedLost, long reportedExpired) {
        long lost = 0;
        long passedOver = 0;
        long mayBeCounted = 0;
        for (String topic : topics) {
            for (Sent message : model.topic(topic).messages()) {
                Progress at = of(message);
                require(!isOwed(message), name, "never finished", message, "after", at.calls, "calls");
                require(!at.awaitsOutput() || isDropped(message), name, "never published the output of", message);
                boolean missed = at.state == State.OWED && at.pass == 0 && filter.matches(message.message);
                lost += missed && !model.mayHaveRunOut(message) ? 1 : 0;
                passedOver += missed && !(plan.dropsOldest(message.topic) && message.isExpired()) ? 1 : 0;
                mayBeCounted += model.mayHaveRunOut(message) ? 1 + at.pass : 0;
            }
        }
        boolean drops = topics.stream().map(model::topic).anyMatch(plan::dropsOldest);
        require(drops ? reportedLost >= lost : reportedLost == 0, name, "lost", lost, "not", reportedLost);
        require(
                passedOver <= reportedExpired && reportedExpired <= mayBeCounted,
                name,
                "passed over from",
                passedOver,
                "to",
                mayBeCounted,
                "and counted",
                reportedExpired);
        if (passedOver > 0) {
            world.coverage.add(Feat.PASSED_OVER_AN_EXPIRED_MESSAGE);
        }
    }

    boolean isOwed(Sent message) {
        return of(message).state == State.OWED && filter.matches(message.message) && !isDropped(message);
    }

    private boolean isDropped(Sent message) {
        return (plan.dropsOldest(message.topic) && message.isExpired()) || model.mayHaveRunOut(message);
    }

    /** Returns the messages that have to be finished before this one. */
    private List<Sent> before(Sent message) {
        List<Sent> before = new ArrayList<>();
        for (Sent other : ordering == Ordering.NONE ? List.<Sent>of() : message.topic.messages()) {
            Progress at = of(other);
            boolean earlier = other.queue == message.queue
                    ? other.offset < message.offset
                    : other.scan < message.scan && !at.resetAlone && !of(message).resetAlone;
            boolean sameKey =
                    message.message.key() != null && Objects.equals(message.message.key(), other.message.key());
            // A queue flows past a dead letter and past the messages that are parked behind one.
            boolean sameLane = ordering == Ordering.QUEUE
                    && other.queue == message.queue
                    && other.message.key() == null
                    && !at.hasFailed;
            if (earlier && (sameKey || sameLane) && !(continuesAfterDeadLetter && at.hasFailed)) {
                before.add(other);
            }
        }
        return before;
    }
}
