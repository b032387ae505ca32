package io.pocketmq.simulation;

import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.store.Retention.WhenFull;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Which of the features for sending and keeping a seed uses. Half of the seeds use none, so that they can stay in format 1.
 *
 * @param window how long de-duplication ids are remembered, or null if messages have none
 * @param maxIds the cap on them, or 0 for an ample one
 * @param expires whether messages have times to live, and topics retentions of their own
 * @param quota the policy of the one topic that has a quota, or null
 * @param waitMillis how long a send waits for room
 */
record SimulatedTerms(
        Duration window, int maxIds, boolean expires, WhenFull quota, boolean cancelsByKey, int waitMillis) {
    static final Duration LONGEST_WINDOW = Duration.ofDays(3650);
    static final String QUOTA_TOPIC = "a";

    static SimulatedTerms draw(SplittableRandom random, boolean hasBudget) {
        if (random.nextBoolean()) {
            return new SimulatedTerms(null, 0, false, null, false, 0);
        }
        boolean isShort = random.nextInt(3) == 0;
        return new SimulatedTerms(
                random.nextInt(5) == 0 ? null : isShort ? Duration.ofSeconds(random.nextInt(2, 20)) : LONGEST_WINDOW,
                isShort && random.nextBoolean() ? random.nextInt(6, 30) : 0,
                random.nextInt(3) > 0,
                !hasBudget && random.nextInt(5) == 0
                        ? List.of(WhenFull.values()).get(random.nextInt(2))
                        : null,
                random.nextBoolean(),
                random.nextBoolean() ? random.nextInt(1, 2000) : 0);
    }

    StoreConfig applyTo(StoreConfig config) {
        StoreConfig waiting = config.withWaitForRoom(Duration.ofMillis(waitMillis));
        StoreConfig windowed = window == null ? waiting : waiting.withDeduplicationWindow(window);
        return maxIds == 0 ? windowed : windowed.withMaxDeduplicationIds(maxIds);
    }
}
