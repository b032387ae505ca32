package io.pocketmq.internal.admin;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.LagWatch;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.member.GroupView;
import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Cursor;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Describes groups, and how far they are behind. */
final class GroupReports {
    private static final LazyLogger LOG = new LazyLogger(GroupReports.class);

    private record Info(
            String name,
            Map<String, MessageFilter> subscription,
            Ordering ordering,
            boolean retriesEnabled,
            List<MemberInfo> members,
            Optional<String> pausedBecause,
            long consumed,
            long calls,
            Duration callTime,
            long failedCalls)
            implements GroupInfo {}

    private record Lag(String group, List<QueueLag> queues) implements GroupLag {}

    private record LagInQueue(
            MessageQueue queue,
            long maxOffset,
            long committed,
            long backlog,
            long retrying,
            long parked,
            long dead,
            long lost,
            long expired,
            Duration oldestAge,
            Optional<String> owner)
            implements QueueLag {}

    /** What is read under the append lock; the queue is scanned outside it. */
    private record Standing(
            QueueState queue,
            long end,
            long committed,
            Ranges unfinished,
            long retrying,
            long parked,
            long dead,
            long lost,
            long expired) {}

    private final Store store;
    private final Consumers consumers;

    GroupReports(Store store, Consumers consumers) {
        this.store = store;
        this.consumers = consumers;
    }

    /** Returns the groups that users know as such, which a plain subscriber's is not. */
    List<Group> visible() {
        store.checkOpen();
        List<Group> groups = store.state().groups().stream()
                .filter(group -> !Consumers.isPlainSubscriber(group))
                .toList();
        store.forceIfSync();
        return groups;
    }

    static boolean consumes(Group group, Topic topic) {
        return group.progress(topic).stream().anyMatch(Progress::isFollowing);
    }

    GroupInfo describe(Group group) {
        GroupView view = consumers.view(group);
        GroupConfig config = group.config();
        return new Info(
                group.name,
                config.topics(),
                config.ordering(),
                config.retriesEnabled(),
                view.members(),
                view.pausedBecause(),
                group.consumed(),
                group.calls().calls(),
                group.calls().time(),
                group.calls().failed());
    }

    GroupLag lag(Group group) {
        Map<MessageQueue, String> owners = new HashMap<>();
        consumers
                .view(group)
                .members()
                .forEach(member -> member.queues().forEach(queue -> owners.put(queue, member.id())));
        List<QueueLag> queues = new ArrayList<>();
        // Looked at under the lock, so that a batch that adds queues is not seen half applied.
        List<Progress> followed = store.locked(
                () -> group.progress().stream().filter(Progress::isFollowing).toList());
        List<Standing> standings = Pieces.map(store, followed, GroupReports::standing);
        store.forceIfSync();
        for (int i = 0; i < standings.size(); i++) {
            Standing standing = standings.get(i);
            long scheduled =
                    RetryTopics.isInRetries(followed.get(i)) ? RetryTopics.scheduled(store, followed.get(i)) : 0;
            try {
                queues.add(measure(standing, scheduled, group.config().filter(standing.queue().topic.name), owners));
            } catch (UnknownTopicException e) {
                LOG.debug("A topic was deleted while its lag was measured", e);
            }
        }
        queues.sort(Comparator.comparing(QueueLag::queue));
        return new Lag(group.name, List.copyOf(queues));
    }

    private static Standing standing(Progress progress) {
        long end = progress.queue.end();
        if (RetryTopics.isInDeadLetters(progress)) {
            long dead = progress.unfinishedBefore(end).countBelow(end);
            return new Standing(progress.queue, end, end, new Ranges(), 0, 0, dead, 0, 0);
        }
        return new Standing(
                progress.queue,
                end,
                progress.committed(),
                progress.unfinishedBefore(end),
                progress.held(HeldState.RETRYING),
                progress.held(HeldState.PARKED),
                progress.held(HeldState.DEAD),
                progress.lost(),
                progress.expired());
    }

    private QueueLag measure(
            Standing standing, long scheduledRetries, MessageFilter filter, Map<MessageQueue, String> owners) {
        QueueState queue = standing.queue();
        Ranges unfinished = standing.unfinished();
        long backlog = 0;
        long ageMillis = 0;
        for (int range = 0; range < unfinished.size(); range++) {
            long count = store.reader().count(queue, unfinished.start(range), unfinished.end(range), filter);
            if (backlog == 0 && count > 0) {
                try (Cursor oldest =
                        store.reader().open(queue, unfinished.start(range), unfinished.end(range), filter)) {
                    ageMillis = oldest.next(1) ? Math.max(0, store.runner().millis() - oldest.effectiveMillis()) : 0;
                }
            }
            backlog += count;
        }
        return new LagInQueue(
                queue.name,
                standing.end(),
                standing.committed(),
                backlog,
                standing.retrying() + scheduledRetries,
                standing.parked(),
                standing.dead(),
                standing.lost(),
                standing.expired(),
                Duration.ofMillis(ageMillis),
                Optional.ofNullable(owners.get(queue.name)));
    }

    LagWatch watch(Duration period, Consumer<GroupLag> listener) {
        long nanos = Checks.between(
                "period in nanoseconds", Checks.timeoutNanos("period", period), 1_000_000, Long.MAX_VALUE);
        store.checkOpen();
        Watch watch = new Watch(nanos, Checks.present("listener", listener));
        watch.job.wakeIn(nanos);
        return watch;
    }

    private final class Watch implements LagWatch {
        private final long periodNanos;
        private final Consumer<GroupLag> listener;
        private final ContextLoader loader = ContextLoader.ofCaller();
        private final Job job = store.runner()
                .schedule(
                        Runner.Track.TIMER,
                        Step.once("report lag", () -> store.runner().execute(() -> loader.run(this::report))));
        private volatile boolean closed;

        Watch(long periodNanos, Consumer<GroupLag> listener) {
            this.periodNanos = periodNanos;
            this.listener = listener;
        }

        private void report() {
            try {
                for (Group group : visible()) {
                    GroupLag lag = lag(group);
                    if (!closed) {
                        listener.accept(lag);
                    }
                }
            } catch (Exception | Error e) {
                store.runner().failTestOn(e);
                if (!store.isClosed()) {
                    LOG.warn("Reporting lag failed", e);
                }
            } finally {
                job.wakeIn(periodNanos);
            }
        }

        @Override
        public void close() {
            closed = true;
            job.cancel();
        }
    }
}
