package io.pocketmq.internal.group;

import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import java.util.Optional;

/**
 * Where a group of RocketMQ clients has its failed messages. The clients read these topics by name, so the messages cannot be held as a
 * PocketMQ group's are.
 *
 * <ul>
 *   <li>A retry is a scheduled copy in {@code %RETRY%group}, to which the group subscribes.
 *   <li>A dead letter is a copy in {@code %DLQ%group}. The group has an offset there without subscribing, and a letter counts as finished
 *       once it is redriven or discarded. So retention keeps the others.
 * </ul>
 */
public final class RetryTopics {
    public static final String RETRY = "%RETRY%";
    public static final String DEAD = Topic.DEAD_LETTERS_OF;

    private RetryTopics() {}

    public static boolean isRetryOrDead(String topic) {
        return topic.startsWith(RETRY) || topic.startsWith(DEAD);
    }

    /** Returns whether a progress is that of a group in its own retries. */
    public static boolean isInRetries(Progress progress) {
        return isOwn(progress, RETRY);
    }

    /** Returns whether a progress says which of a group's dead letters are left. */
    public static boolean isInDeadLetters(Progress progress) {
        return isOwn(progress, DEAD) && !progress.group.config().topics().containsKey(progress.queue.topic.name);
    }

    private static boolean isOwn(Progress progress, String prefix) {
        String topic = progress.queue.topic.name;
        return progress.isFollowing()
                && progress.queue.id == 0
                && topic.startsWith(prefix)
                && topic.equals(prefix + progress.group.name);
    }

    public static Optional<Progress> inRetries(Group group) {
        return group.progress().stream().filter(RetryTopics::isInRetries).findAny();
    }

    public static Optional<Progress> inDeadLetters(Group group) {
        return group.progress().stream().filter(RetryTopics::isInDeadLetters).findAny();
    }

    /** Counts the retries that are not due yet. The caller does not hold the append lock. */
    public static int scheduled(Store store, Progress inRetries) {
        int topic = inRetries.queue.topic.id;
        return new HeldLookup(store)
                .ids((rows, slot) -> rows.topicId(slot) == topic && rows.state(slot) == HeldState.SCHEDULED)
                .length;
    }

    /** Returns whether a group has no retry, due or not. */
    public static boolean areFinished(Store store, Progress inRetries) {
        // A retry that comes due during the count shows as a new end. One that fails again was unfinished before it.
        long end = inRetries.queue.visibleEnd();
        return inRetries.committed() >= end
                && scheduled(store, inRetries) == 0
                && store.locked(inRetries.queue::end) == end;
    }
}
