package io.pocketmq.internal.store;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.state.SentIds;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * A store's settings.
 *
 * @param maxDeduplicationIds the cap that somebody chose, or 0
 * @param inMemory whether the budget also frees messages that no group covers
 * @param useStored whether to take the settings that the host last opened the store with, in place of these
 * @param ageIsSet whether somebody chose the retention age, which then counts for each message and not for whole segments
 */
public record StoreConfig(
        Durability durability,
        long segmentBytes,
        Retention retention,
        int maxBodyBytes,
        int maxHeldMessages,
        Duration deduplicationWindow,
        int maxDeduplicationIds,
        long waitForRoomNanos,
        boolean autoCreateTopics,
        boolean readOnly,
        boolean inMemory,
        boolean useStored,
        boolean ageIsSet) {
    public static final StoreConfig DEFAULTS = new StoreConfig(
            Durability.ASYNC,
            64 << 20,
            Retention.ofAge(Duration.ofDays(3)),
            4 << 20,
            5_000_000,
            Duration.ofMinutes(10),
            0,
            0,
            true,
            false,
            false,
            false,
            false);

    private static final long MIN_BUDGET_BYTES = 8 << 20;
    private static final long MEMORY_BUDGET_BYTES = 256 << 20;
    private static final long MOST_DEFAULT_IDS = 10_000_000;
    private static final long DEFAULT_IDS =
            Math.min(MOST_DEFAULT_IDS, Runtime.getRuntime().maxMemory() / 8 / SentIds.HEAP_BYTES);

    /**
     * Under a byte budget, the number of de-duplication ids is at most the budget divided by this. The ids then take at
     * most a sixth of the budget, counting two checkpoints and the room kept for two more.
     */
    private static final int BUDGET_BYTES_FOR_EACH_ID = 1024;

    public StoreConfig {
        Checks.present("durability", durability);
        Checks.between("segment size in bytes", segmentBytes, 4096, 1 << 30);
        if (Checks.present("retention", retention).timeToLive().isPresent()) {
            throw new IllegalArgumentException("The store's retention has a time to live of "
                    + retention.timeToLive().get()
                    + ", but only a topic's can have one: use Admin.setRetention(topic, retention)");
        }
        Checks.between("largest body in bytes", maxBodyBytes, 0, Checks.BODY_BYTES);
        Checks.between("cap on held messages", maxHeldMessages, 1, 500_000_000);
    }

    /** A copy that can be changed. */
    private final class Draft {
        Durability durability = durability();
        long segmentBytes = segmentBytes();
        Retention retention = retention();
        int maxBodyBytes = maxBodyBytes();
        int maxHeldMessages = maxHeldMessages();
        Duration deduplicationWindow = deduplicationWindow();
        int maxDeduplicationIds = maxDeduplicationIds();
        long waitForRoomNanos = waitForRoomNanos();
        boolean autoCreateTopics = autoCreateTopics();
        boolean readOnly = readOnly();
        boolean inMemory = inMemory();
        boolean useStored = useStored();
        boolean ageIsSet = ageIsSet();
    }

    private StoreConfig with(Consumer<Draft> change) {
        Draft draft = new Draft();
        change.accept(draft);
        return new StoreConfig(
                draft.durability,
                draft.segmentBytes,
                draft.retention,
                draft.maxBodyBytes,
                draft.maxHeldMessages,
                draft.deduplicationWindow,
                draft.maxDeduplicationIds,
                draft.waitForRoomNanos,
                draft.autoCreateTopics,
                draft.readOnly,
                draft.inMemory,
                draft.useStored,
                draft.ageIsSet);
    }

    /** Returns settings for a tool that opens somebody else's store. */
    public static StoreConfig stored() {
        return DEFAULTS.with(draft -> draft.useStored = true);
    }

    public StoreConfig withDurability(Durability value) {
        return with(draft -> draft.durability = value);
    }

    public StoreConfig withSegmentBytes(long value) {
        return with(draft -> draft.segmentBytes = value);
    }

    public StoreConfig withRetention(Retention value) {
        return withRetention(value, true);
    }

    StoreConfig withRetention(Retention value, boolean setsAge) {
        return with(draft -> {
            draft.retention = value;
            draft.ageIsSet |= setsAge;
        });
    }

    public StoreConfig withMaxBodyBytes(int value) {
        return with(draft -> draft.maxBodyBytes = value);
    }

    public StoreConfig withMaxHeldMessages(int value) {
        return with(draft -> draft.maxHeldMessages = value);
    }

    public StoreConfig withDeduplicationWindow(Duration value) {
        return with(draft ->
                draft.deduplicationWindow = Duration.ofMillis(Checks.positiveMillis("de-duplication window", value)));
    }

    public StoreConfig withMaxDeduplicationIds(int value) {
        return with(draft ->
                draft.maxDeduplicationIds = (int) Checks.between("cap on de-duplication ids", value, 1, 500_000_000));
    }

    public StoreConfig withWaitForRoom(Duration value) {
        return with(draft -> draft.waitForRoomNanos = Checks.timeoutNanos("time to wait for room", value));
    }

    public StoreConfig withAutoCreateTopics(boolean value) {
        return with(draft -> draft.autoCreateTopics = value);
    }

    StoreConfig withReadOnly(boolean value) {
        return with(draft -> draft.readOnly = value);
    }

    /** Returns these settings for the heap: with a budget of 256 MiB, or a quarter of a smaller heap, unless one is set. */
    public StoreConfig forMemory() {
        long budget = Math.max(
                MIN_BUDGET_BYTES,
                Math.min(MEMORY_BUDGET_BYTES, Runtime.getRuntime().maxMemory() / 4));
        return with(draft -> {
            draft.retention = retention.withMaxBytes(retention.maxBytes().orElse(budget));
            draft.inMemory = true;
        });
    }

    /**
     * Returns how many de-duplication ids may be remembered.
     *
     * @param inspecting whether this process only looks at the store, so that its heap says nothing about the cap
     */
    long idCap(boolean inspecting) {
        long byDefault = inspecting ? MOST_DEFAULT_IDS : DEFAULT_IDS;
        return Math.min(
                maxDeduplicationIds == 0 ? byDefault : maxDeduplicationIds, budget() / BUDGET_BYTES_FOR_EACH_ID);
    }

    public long budget() {
        return retention.maxBytes().orElse(Space.UNLIMITED);
    }

    /** Returns the size of new segments. A budget must hold enough of them for the reserve to be a small part of it. */
    public int segmentSize() {
        return (int) Math.min(segmentBytes, budget() / 32) & -MeteredDisk.BLOCK_BYTES;
    }

    /** Returns the most that one body, one batch or all held messages may take under the budget. */
    public long shareOfBudget() {
        return budget() / 8;
    }
}
