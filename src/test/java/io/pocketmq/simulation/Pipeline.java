package io.pocketmq.simulation;

import io.pocketmq.message.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A chain of topics, in which each stage's handler sends up to three messages for one, none of them smaller than it. */
final class Pipeline {
    static final String SOURCE = topic(0);

    private Pipeline() {}

    private static String topic(int stage) {
        return "p" + stage;
    }

    static List<String> topics(SimulationPlan plan) {
        return plan.stages() == 0
                ? List.of()
                : IntStream.rangeClosed(0, plan.stages())
                        .mapToObj(Pipeline::topic)
                        .toList();
    }

    /** Returns a group for each stage, and one that consumes what the last stage sends. */
    static List<SimulatedGroup> groups(World world) {
        List<String> topics = topics(world.plan);
        List<SimulatedGroup> groups = new ArrayList<>();
        for (int i = 0; i < topics.size(); i++) {
            groups.add(SimulatedGroup.stage(world, topics.get(i), i + 1 < topics.size() ? topics.get(i + 1) : null));
        }
        return groups;
    }

    /** Returns what a stage sends for a message. It is the same on every call, and so needs the same room. */
    static List<Message.Builder> outputs(Sent input, String target) {
        Message message = input.message;
        return IntStream.rangeClosed(0, input.serial % 3)
                .mapToObj(copy -> Message.builder(target).key(message.key()).body(message.body()))
                .toList();
    }
}
