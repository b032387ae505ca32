package io.pocketmq.internal.cli.options;

import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.UsageException;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** RocketMQ's free attributes of a topic or group. They are kept in the key-value map, and nothing acts on them. */
public record Attributes(Map<String, Optional<String>> changes) {
    public static final String HELP =
            "Labels to set or remove, as in +a=1,-b. They are only kept and shown: even RocketMQ's own,"
                    + " such as cleanup.policy, have no effect.";

    /** Reads changes such as {@code +a=1,-b}. Null means none. */
    public static Attributes parse(@Nullable String text) {
        Map<String, Optional<String>> changes = new LinkedHashMap<>();
        for (String term : text == null || text.isBlank() ? new String[0] : text.split(",", -1)) {
            Matcher change = Pattern.compile("\\+?([^=+-][^=]*)=(.*)|-([^=]+)").matcher(term.strip());
            if (!change.matches()) {
                throw new UsageException("The attribute " + Checks.quote(term) + " is neither +name=value nor -name");
            }
            changes.put(change.group(change.group(3) == null ? 1 : 3), Optional.ofNullable(change.group(2)));
        }
        return new Attributes(changes);
    }

    /** Applies the changes to a topic or a group, and reports all of its attributes. */
    public void apply(Operator admin, String kind, String name, Report report) {
        changes.forEach((key, value) -> admin.putValue(namespace(kind), name + "/" + key, value.orElse(null)));
        report.field("attributes", of(admin, kind, name));
        if (changes.values().stream().anyMatch(Optional::isPresent)) {
            report.say("Attributes are only labels: they do not change how the " + kind + " behaves.");
        }
    }

    public static void clear(Operator admin, String kind, String name) {
        of(admin, kind, name).keySet().forEach(key -> admin.putValue(namespace(kind), name + "/" + key, null));
    }

    private static Map<String, String> of(Operator admin, String kind, String name) {
        Map<String, String> attributes = new TreeMap<>();
        admin.values(namespace(kind)).forEach((key, value) -> {
            if (key.startsWith(name + "/")) {
                attributes.put(key.substring(name.length() + 1), value);
            }
        });
        return attributes;
    }

    private static String namespace(String kind) {
        return kind.toUpperCase(Locale.ROOT) + "_ATTRIBUTES";
    }
}
