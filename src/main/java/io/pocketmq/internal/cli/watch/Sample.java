package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.text.Terminal;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Where some groups were at one moment. Two samples give their rates. */
record Sample(Instant at, boolean live, SortedMap<String, Group> groups) {
    private static final Duration WINDOW = Duration.ofSeconds(1);

    record Group(GroupInfo info, GroupLag lag) {
        String name() {
            return info.name();
        }

        List<QueueLag> queuesOf(String topic) {
            return lag.queues().stream()
                    .filter(queue -> queue.queue().topic().equals(topic))
                    .toList();
        }

        long backlogIn(String topic) {
            return queuesOf(topic).stream().mapToLong(QueueLag::backlog).sum();
        }

        long stuck() {
            return info.members().stream()
                    .mapToLong(member -> member.stuck().size())
                    .sum();
        }
    }

    /** The later of two samples, with the rates between them. A rate is null where it cannot be known. */
    record Rates(@Nullable Sample before, Sample now) {
        Collection<Group> groups() {
            return now.groups.values();
        }

        /** Returns the messages that a group acknowledges a second. */
        @Nullable
        Double out(Group group) {
            boolean counted = before != null && before.live && now.live;
            return rate(
                    group,
                    g -> counted ? g.info().consumed() : committed(g.lag().queues()));
        }

        /** Returns the offsets that a group passes a second in one topic. */
        @Nullable
        Double out(Group group, String topic) {
            return rate(group, g -> committed(g.queuesOf(topic)));
        }

        @Nullable
        Double outOfAll() {
            return before == null
                    ? null
                    : groups().stream()
                            .mapToDouble(group -> Objects.requireNonNullElse(out(group), 0.0))
                            .sum();
        }

        private @Nullable Double rate(Group group, ToLongFunction<Group> counter) {
            Group earlier = before == null ? null : before.groups.get(group.name());
            if (before == null || earlier == null) {
                return null;
            }
            return perSecond(counter.applyAsLong(group) - counter.applyAsLong(earlier), before.at, now.at);
        }

        private static long committed(List<QueueLag> queues) {
            return queues.stream().mapToLong(QueueLag::committed).sum();
        }
    }

    /** Samples one group, or with null all of them. */
    static Sample take(OpenStore mq, @Nullable String only, InstantSource clock) {
        SortedMap<String, Group> groups = new TreeMap<>();
        Instant at = clock.instant();
        for (GroupInfo info :
                only == null ? mq.admin().groups() : List.of(mq.admin().group(only))) {
            try {
                groups.put(info.name(), new Group(info, mq.admin().lag(info.name())));
            } catch (IllegalArgumentException e) {
                // A group that was deleted since it was listed is left out.
                if (only != null) {
                    throw e;
                }
            }
        }
        return new Sample(at, mq.isLive(), groups);
    }

    /** Samples twice, a second apart, if there are members to be seen at work. */
    static Rates measure(OpenStore mq, @Nullable String only, Terminal terminal) {
        Sample first = take(mq, only, terminal.clock());
        if (!mq.isLive()) {
            return new Rates(null, first);
        } else if (first.groups.values().stream()
                .allMatch(group -> group.info().members().isEmpty())) {
            return new Rates(first, first);
        }
        terminal.pause().accept(WINDOW);
        return new Rates(first, take(mq, only, terminal.clock()));
    }

    /** Returns a rate, which a reset or a restart does not make negative. */
    static double perSecond(long change, Instant from, Instant to) {
        return Math.max(0, change)
                * 1000.0
                / Math.max(1, Duration.between(from, to).toMillis());
    }
}
