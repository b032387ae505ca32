package io.pocketmq.internal.admin;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.store.Store;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;

/** Waits for a group to catch up. It polls the group's offsets, so that acknowledging has no waiter to look for. */
final class CatchUp {
    private static final long FIRST_PAUSE_NANOS = 100_000;
    private static final long LONGEST_PAUSE_NANOS = 10_000_000;

    private final Store store;
    private final GroupAdmin groups;

    CatchUp(Store store, GroupAdmin groups) {
        this.store = store;
        this.groups = groups;
    }

    boolean await(String name, Duration timeout) {
        Runner runner = store.runner();
        long deadline = runner.nanos() + Checks.timeoutNanos("timeout", timeout);
        Map<QueueState, Long> ends = store.locked(() -> groups.require(name).progress().stream()
                .collect(Collectors.toMap(progress -> progress.queue, progress -> progress.queue.end())));
        for (long pause = FIRST_PAUSE_NANOS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
            runner.runUntilIdle();
            groups.current(name);
            groups.checkOffsetsAreKnown(name);
            // Looked up again under the lock: a group that was deleted meanwhile has no offsets, and would pass.
            if (store.locked(() -> hasReached(groups.require(name), ends)) && hasNoClientRetry(groups.require(name))) {
                store.forceIfSync();
                return true;
            }
            long left = deadline - runner.nanos();
            if (left <= 0 || Thread.currentThread().isInterrupted()) {
                return false;
            }
            store.checkNotFailed();
            // Virtual time stops by itself whenever something is due.
            runner.park(runner.isVirtual() ? left : Math.min(left, pause));
        }
    }

    private boolean hasNoClientRetry(Group group) {
        return RetryTopics.inRetries(group)
                .map(retries -> RetryTopics.areFinished(store, retries))
                .orElse(true);
    }

    private static boolean hasReached(Group group, Map<QueueState, Long> ends) {
        return group.progress().stream()
                .filter(progress -> progress.isFollowing() && !RetryTopics.isInDeadLetters(progress))
                .allMatch(progress -> progress.committed() >= ends.getOrDefault(progress.queue, 0L)
                        && progress.held(HeldState.RETRYING) == 0
                        && progress.held(HeldState.PARKED) == 0);
    }
}
