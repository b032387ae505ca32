package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.RetryPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * Turns what a handler call reported into what is recorded, for the embedded store and for RocketMQ alike.
 *
 * <ul>
 *   <li>Each message has its own attempts. A failure with no retry left is a dead letter.
 *   <li>Under {@code QUEUE} ordering, everything after the first message that did not succeed is released: the handler
 *       may not have got to it.
 *   <li>A call that fails as a whole does not say which message is to blame. The first time, it is retried as it is. If
 *       it fails again, or would make dead letters, it is split in halves at no cost in attempts, until one message is
 *       alone.
 * </ul>
 *
 * @param retriesEnabled false if an operator has made every attempt the last
 * @param inOrder whether a call's messages are a run of one queue
 */
public record RetryRules(RetryPolicy policy, boolean retriesEnabled, boolean inOrder) {
    /** Returns the number of the attempt that follows {@code failed} failures, capped at {@link Integer#MAX_VALUE}. */
    public static int attemptAfter(int failed) {
        return failed == Integer.MAX_VALUE ? failed : failed + 1;
    }

    /**
     * Returns the outcomes to record. Each retry among them has its delay.
     *
     * @param attempts gives the number of the attempt at each index
     * @param failedAsAWhole whether the call threw, timed out or was abandoned
     */
    public List<Outcome> decide(List<Outcome> reported, IntUnaryOperator attempts, boolean failedAsAWhole) {
        boolean splits = failedAsAWhole && reported.size() > 1 && mustSplit(reported, attempts);
        Outcome released = splits ? new Outcome.Released((reported.size() + 1) / 2) : Outcome.Released.AS_IT_WAS;
        List<Outcome> decided = new ArrayList<>(reported.size());
        boolean cutOff = false;
        for (int i = 0; i < reported.size(); i++) {
            Outcome outcome = reported.get(i);
            if (cutOff) {
                decided.add(released);
            } else if (outcome instanceof Outcome.Retry retry) {
                decided.add(splits ? released : decide(retry, attempts.applyAsInt(i)));
            } else {
                decided.add(outcome);
            }
            cutOff |= inOrder && !(outcome instanceof Outcome.Done);
        }
        return decided;
    }

    private boolean mustSplit(List<Outcome> reported, IntUnaryOperator attempts) {
        for (int i = 0; i < (inOrder ? 1 : reported.size()); i++) {
            int attempt = attempts.applyAsInt(i);
            if (reported.get(i) instanceof Outcome.Retry && (attempt > 1 || isLast(attempt))) {
                return true;
            }
        }
        return false;
    }

    private Outcome decide(Outcome.Retry retry, int attempt) {
        if (isLast(attempt)) {
            return new Outcome.Dead(retry.cause());
        }
        return retry.delayMillis() >= 0
                ? retry
                : new Outcome.Retry(policy.delayAfter(attempt).toMillis(), retry.cause());
    }

    private boolean isLast(int attempt) {
        return !retriesEnabled || attempt > policy.maxRetries();
    }
}
