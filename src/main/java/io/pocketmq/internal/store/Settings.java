package io.pocketmq.internal.store;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Settings as text. The log keeps the host's, so that a tool can open the store as the host would, and the operator's
 * overrides, which win. Both are in the key-value map, in namespaces that are not valid names.
 */
public final class Settings {
    public static final String OVERRIDES = "@override";

    static final String HOST = "@host";

    private static final String NO_BUDGET = "none";
    private static final String BY_HEAP = "auto";

    private Settings() {}

    public static SortedMap<String, String> describe(StoreConfig config) {
        SortedMap<String, String> map = new TreeMap<>();
        map.put("durability", config.durability().name());
        map.put("segmentBytes", Long.toString(config.segmentBytes()));
        map.put("retentionAge", config.retention().age().toString());
        map.put("maxBytes", config.budget() == Space.UNLIMITED ? NO_BUDGET : Long.toString(config.budget()));
        map.put("whenFull", config.retention().whenFull().name());
        map.put("maxBodyBytes", Integer.toString(config.maxBodyBytes()));
        map.put("maxHeldMessages", Integer.toString(config.maxHeldMessages()));
        map.put("deduplicationWindow", config.deduplicationWindow().toString());
        map.put(
                "maxDeduplicationIds",
                config.maxDeduplicationIds() == 0 ? BY_HEAP : Integer.toString(config.maxDeduplicationIds()));
        map.put("autoCreateTopics", Boolean.toString(config.autoCreateTopics()));
        map.put("readOnly", Boolean.toString(config.readOnly()));
        return map;
    }

    /** Describes settings as they work: a budget can make segments smaller than was asked for. */
    public static SortedMap<String, String> inForce(StoreConfig config) {
        SortedMap<String, String> map = describe(config);
        map.put("segmentBytes", Integer.toString(config.segmentSize()));
        return map;
    }

    /** Returns the settings in force. */
    static StoreConfig effective(StoreConfig host, State state) {
        StoreConfig config = host;
        for (String namespace : host.useStored() ? List.of(HOST, OVERRIDES) : List.of(OVERRIDES)) {
            for (Map.Entry<String, String> setting : state.values(namespace).entrySet()) {
                config = with(config, setting.getKey(), setting.getValue());
            }
        }
        return config;
    }

    /** Throws an {@link IllegalArgumentException} if a namespace holds settings, and one of them is not valid. */
    public static void check(String namespace, Map<String, String> values) {
        if (namespace.equals(HOST) || namespace.equals(OVERRIDES)) {
            values.forEach((name, value) -> with(StoreConfig.DEFAULTS, name, value));
        }
    }

    /** Adds the records that make the log's copy of the host's settings current. Defaults are left out. */
    static void record(Batch batch, StoreConfig host, State state) {
        SortedMap<String, String> defaults = describe(StoreConfig.DEFAULTS);
        SortedMap<String, String> stored = state.values(HOST);
        for (Map.Entry<String, String> setting : describe(host).entrySet()) {
            boolean isDefault = setting.getKey().equals("retentionAge")
                    ? !host.ageIsSet()
                    : setting.getValue().equals(defaults.get(setting.getKey()));
            String wanted = isDefault ? null : setting.getValue();
            if (!Objects.equals(wanted, stored.get(setting.getKey()))) {
                Records.value(batch, HOST, setting.getKey(), wanted);
            }
        }
    }

    /** Adds the records that override the host's retention, or that remove the override if it is null. */
    public static void overrideRetention(Batch batch, StoreConfig current, @Nullable Retention retention) {
        SortedMap<String, String> values =
                retention == null ? new TreeMap<>() : describe(current.withRetention(retention));
        if (retention != null && retention.maxBytes().isEmpty() && current.inMemory()) {
            // The heap is not endless, so the budget that it was opened with stays.
            values.remove("maxBytes");
        }
        for (String name : List.of("retentionAge", "maxBytes", "whenFull")) {
            Records.value(batch, OVERRIDES, name, values.get(name));
        }
    }

    /** Checks an override, and returns its standard spelling; null for an empty one, which removes it. */
    public static @Nullable String checkOverride(String name, String value) {
        SortedMap<String, String> changeable = describe(StoreConfig.DEFAULTS);
        changeable.keySet().removeAll(Set.of("durability", "segmentBytes"));
        if (!changeable.containsKey(name)) {
            throw new IllegalArgumentException(
                    Checks.quote(name) + " is not a setting that can be changed here. Those are: "
                            + String.join(", ", changeable.keySet()));
        }
        return value.isBlank()
                ? null
                : describe(with(StoreConfig.DEFAULTS, name, value.strip())).get(name);
    }

    private static StoreConfig with(StoreConfig config, String name, String value) {
        Retention retention = config.retention();
        String upper = value.toUpperCase(Locale.ROOT);
        try {
            return switch (name) {
                case "durability" -> config.withDurability(Durability.valueOf(upper));
                case "segmentBytes" -> config.withSegmentBytes(Long.parseLong(value));
                case "retentionAge" ->
                    config.withRetention(retention(Duration.parse(value), config.budget(), retention.whenFull()));
                case "maxBytes" ->
                    config.withRetention(
                            retention(
                                    retention.age(),
                                    value.equalsIgnoreCase(NO_BUDGET) ? Space.UNLIMITED : Long.parseLong(value),
                                    retention.whenFull()),
                            false);
                case "whenFull" ->
                    config.withRetention(retention.withWhenFull(choice(Retention.WhenFull.values(), upper)), false);
                case "maxBodyBytes" -> config.withMaxBodyBytes(Integer.parseInt(value));
                case "maxHeldMessages" -> config.withMaxHeldMessages(Integer.parseInt(value));
                case "deduplicationWindow" -> config.withDeduplicationWindow(Duration.parse(value));
                case "maxDeduplicationIds" -> config.withMaxDeduplicationIds(Integer.parseInt(value));
                case "autoCreateTopics" -> config.withAutoCreateTopics(choice(new Boolean[] {true, false}, value));
                case "readOnly" -> config.withReadOnly(choice(new Boolean[] {true, false}, value));
                default -> config;
            };
        } catch (NumberFormatException | DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "The setting " + name + " needs "
                            + (e instanceof NumberFormatException
                                    ? "a whole number"
                                    : "an ISO-8601 duration such as PT72H")
                            + ", not " + Checks.quote(value),
                    e);
        }
    }

    private static Retention retention(Duration age, long budget, Retention.WhenFull policy) {
        Retention retention = Retention.ofAge(age).withWhenFull(policy);
        return budget == Space.UNLIMITED ? retention : retention.withMaxBytes(budget);
    }

    private static <T> T choice(T[] choices, String value) {
        return Arrays.stream(choices)
                .filter(choice -> choice.toString().equalsIgnoreCase(value))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        Checks.quote(value) + " is not one of " + Arrays.toString(choices)));
    }
}
