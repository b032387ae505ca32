package io.pocketmq.simulation;

import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import io.pocketmq.store.Retention.WhenFull;
import java.time.Duration;
import java.util.SplittableRandom;

/**
 * The settings that one seed runs with.
 *
 * @param hotKey whether half of the messages have one key, whose calls are slow or hang, and members read ahead very little
 * @param stages how many handlers of a {@link Pipeline} send more than they consume
 * @param largeOutputs whether what one of those calls sends may be over 1/128 of the budget
 * @param leaps whether the wall clock is sometimes wrong by years
 * @param frozen the name of the {@link FrozenStore} to start from, or null
 */
record SimulationPlan(
        Durability durability,
        int segmentBytes,
        int pageBytes,
        Retention retention,
        Lowering lowering,
        int maxHeld,
        boolean autoCreate,
        boolean copyOnWrite,
        boolean hotKey,
        int stages,
        boolean largeOutputs,
        boolean leaps,
        String frozen,
        SimulatedTerms terms,
        int actions) {
    /** When the budget is lowered to the smallest. */
    enum Lowering {
        NEVER,
        WHILE_OPEN,
        AT_A_REOPEN
    }

    static final long SMALLEST_BUDGET = 8 << 20;
    static final String HOT_KEY = "k0";

    private static final int AMPLE_HELD = 1_000_000;

    static SimulationPlan draw(SplittableRandom random) {
        boolean budget = random.nextInt(100) < 36;
        Lowering lowering = budget && random.nextInt(4) == 0
                ? (random.nextBoolean() ? Lowering.WHILE_OPEN : Lowering.AT_A_REOPEN)
                : Lowering.NEVER;
        String frozen = random.nextInt(8) == 0 ? FrozenStore.NAMES.get(random.nextInt(2)) : null;
        int stages = random.nextInt(budget ? 2 : 10) == 0 ? random.nextInt(1, 5) : 0;
        return new SimulationPlan(
                random.nextBoolean() ? Durability.SYNC : Durability.ASYNC,
                budget ? 128 << (10 + random.nextInt(4)) : 4096 << random.nextInt(3),
                budget || random.nextInt(3) == 0 ? 4096 : 512,
                budget ? drawBudget(random, lowering) : drawAge(random),
                lowering,
                frozen == null && random.nextInt(10) == 0 ? random.nextInt(4, 20) : AMPLE_HELD,
                random.nextBoolean(),
                random.nextInt(10) == 0,
                random.nextInt(4) == 0,
                stages,
                budget && stages > 0 && stages < 4 && random.nextInt(4) == 0,
                random.nextInt(3) == 0,
                frozen,
                SimulatedTerms.draw(random, budget),
                random.nextInt(40, budget ? 160 : 220));
    }

    private static Retention drawAge(SplittableRandom random) {
        return switch (random.nextInt(8)) {
            case 0 -> StoreConfig.DEFAULTS.retention();
            case 1 -> Retention.ofAge(Duration.ofHours(1));
            default -> Retention.ofAge(Duration.ofSeconds(random.nextInt(3, 12)));
        };
    }

    private static Retention drawBudget(SplittableRandom random, Lowering lowering) {
        Retention retention = Retention.ofAge(Duration.ofSeconds(random.nextInt(3) > 0 ? 3600 : 20))
                .withWhenFull(random.nextInt(4) > 0 ? WhenFull.REJECT : WhenFull.DROP_OLDEST);
        if (lowering == Lowering.NEVER) {
            return retention.withMaxBytes(SMALLEST_BUDGET);
        }
        return random.nextBoolean() ? retention : retention.withMaxBytes(2 * SMALLEST_BUDGET);
    }

    StoreConfig config() {
        StoreConfig config = terms.applyTo(StoreConfig.DEFAULTS)
                .withDurability(durability)
                .withSegmentBytes(segmentBytes)
                .withMaxHeldMessages(maxHeld)
                .withAutoCreateTopics(autoCreate);
        return setsAge() ? config.withRetention(retention) : config;
    }

    /** Returns whether the application sets the age, which then counts for each message and not for whole segments. */
    boolean setsAge() {
        return !retention.equals(StoreConfig.DEFAULTS.retention());
    }

    boolean sync() {
        return durability == Durability.SYNC;
    }

    /** Returns whether there is a byte budget, from the start or later. */
    boolean hasBudget() {
        return retention.maxBytes().isPresent() || lowering != Lowering.NEVER;
    }

    boolean dropsOldest() {
        return retention.whenFull() == WhenFull.DROP_OLDEST;
    }

    /** Returns whether a topic may lose messages that a group has not finished, for lack of room. */
    boolean dropsOldest(TopicModel topic) {
        return dropsOldest() || (hasQuota(topic) && terms.quota() == WhenFull.DROP_OLDEST);
    }

    boolean hasQuota(TopicModel topic) {
        return terms.quota() != null && topic.name.equals(SimulatedTerms.QUOTA_TOPIC);
    }

    /** Returns whether the store may be full although the disk is not. */
    boolean hasLimits() {
        return hasBudget() || maxHeld < AMPLE_HELD || terms.maxIds() > 0 || terms.quota() != null;
    }
}
