package io.pocketmq.simulation;

import java.util.ArrayList;
import java.util.List;

/** One life of a topic. A topic that is deleted and created again is another. */
final class TopicModel {
    /** An offset that was given to the {@code OffsetStore}. */
    record Commit(long offset, Fact stored) {}

    static final class Queue {
        /** Every message that entered the queue, by offset, including those that have expired. */
        final List<Sent> messages = new ArrayList<>();

        final List<Commit> commits = new ArrayList<>();
        long min;
    }

    final String name;
    final Fact created;
    final Fact deleted;
    final List<Queue> queues = new ArrayList<>();
    int writeQueues;
    /** The count that a creation or resize of unknown outcome asked for. */
    int attemptedQueues;

    TopicModel(String name, Fact.Clock clock) {
        this.name = name;
        this.created = new Fact(clock);
        this.deleted = new Fact(clock);
    }

    Queue queue(int id) {
        while (queues.size() <= id) {
            queues.add(new Queue());
        }
        return queues.get(id);
    }

    List<Sent> messages() {
        return queues.stream().flatMap(queue -> queue.messages.stream()).toList();
    }
}
