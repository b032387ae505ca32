package io.pocketmq.internal.cli.files;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.message.Message;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One line of an export, as a message to send.
 *
 * @param queue the queue that it was in, if the line says
 * @param queues how many write queues its topic had, if the line says
 */
record ImportLine(
        Message message, @Nullable Integer queue, @Nullable Integer queues) {
    /** The store gives a message a new id, offset and time, so the old ones are passed over, as is a dead letter's past. */
    private static final List<String> FIELDS = List.of(
            "topic",
            "queue",
            "queues",
            "key",
            "tag",
            "deduplicationId",
            "timeToLive",
            "properties",
            "body",
            "bodyBase64",
            "id",
            "offset",
            "storedAt",
            "attempts",
            "cause");

    /**
     * Reads a line, for another topic than its own if one is given.
     *
     * @throws IllegalArgumentException if it is not a message
     */
    static ImportLine parse(String line, @Nullable String topic) {
        checkShape(line);
        Map<String, @Nullable Object> json = Json.readObject(line);
        for (String name : json.keySet()) {
            if (!FIELDS.contains(name)) {
                throw new IllegalArgumentException(
                        "The field " + Checks.quote(name) + " is not one of " + String.join(", ", FIELDS));
            }
        }
        String target = topic != null ? topic : optionalName(json, "topic");
        if (target == null) {
            throw new IllegalArgumentException("It names no \"topic\". Give one with -t");
        }
        Message.Builder builder = Message.builder(target)
                .key(optionalName(json, "key"))
                .tag(optionalName(json, "tag"))
                .deduplicationId(optionalName(json, "deduplicationId"));
        Optional.ofNullable(optionalText(json, "timeToLive"))
                .map(Times::duration)
                .ifPresent(builder::timeToLive);
        Object properties = json.get("properties");
        if (properties instanceof Map<?, ?> map) {
            map.forEach((name, value) -> {
                if (value != null) {
                    builder.property(String.valueOf(name), Json.text(String.valueOf(name), value));
                }
            });
        } else if (properties != null) {
            throw new IllegalArgumentException("\"properties\" must be an object");
        }
        String text = optionalText(json, "body");
        String encoded = optionalText(json, "bodyBase64");
        if (text != null && encoded == null) {
            builder.body(text);
        } else if (text == null && encoded != null) {
            builder.body(decode(encoded));
        } else {
            throw new IllegalArgumentException("It must have one of \"body\" and \"bodyBase64\"");
        }
        return new ImportLine(
                builder.build(),
                optionalCount(json, "queue", 0, Checks.QUEUES - 1),
                optionalCount(json, "queues", 1, Checks.QUEUES));
    }

    /** Names what a file that is not JSON Lines is likely to be, which the parser's own error would not. */
    private static void checkShape(String line) {
        if (line.startsWith("[")) {
            throw new IllegalArgumentException(
                    "Expected a JSON object, but this is an array. jq -c '.[]' puts each of its objects on a line");
        } else if (!line.startsWith("{")) {
            throw new IllegalArgumentException("Expected a JSON object, but found " + Checks.quote(line)
                    + ". JSON Lines has no headings, comments or code fences");
        } else if (line.strip().equals("{")) {
            throw new IllegalArgumentException(
                    "The object is spread over several lines. jq -c . puts each object on one");
        }
    }

    private static byte[] decode(String encoded) {
        try {
            return Base64.getDecoder()
                    .decode(encoded.replaceAll("\\s", "").replace('-', '+').replace('_', '/'));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("\"bodyBase64\" is not Base64: " + e.getMessage(), e);
        }
    }

    private static @Nullable String optionalText(Map<String, @Nullable Object> json, String name) {
        return json.get(name) == null ? null : Json.text(name, json.get(name));
    }

    /** Reads text that is matched exactly. A spreadsheet writes 1017 as 1017.0 or 1.017E3, which would be another key. */
    private static @Nullable String optionalName(Map<String, @Nullable Object> json, String name) {
        if (json.get(name) instanceof Json.Literal literal && literal.text().matches("-?\\d+[.eE].*")) {
            throw new IllegalArgumentException(Checks.quote(name) + " is the number " + literal.text()
                    + ", which has more than one spelling. Put the exact text in quotes");
        }
        return optionalText(json, name);
    }

    private static @Nullable Integer optionalCount(Map<String, @Nullable Object> json, String name, int min, int max) {
        return json.get(name) == null
                ? null
                : (int) Checks.between("\"" + name + "\"", Json.whole(name, json.get(name)), min, max);
    }
}
