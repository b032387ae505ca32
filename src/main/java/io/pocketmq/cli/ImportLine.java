package io.pocketmq.cli;

import io.pocketmq.internal.payload.Limits;
import io.pocketmq.message.Message;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One line of an export, as a message to send.
 *
 * @param queue the queue that it was in, if the line says
 * @param queues how many write queues its topic had, if the line says
 */
record ImportLine(
        Message message, @Nullable Integer queue, @Nullable Integer queues) {
    /** The store gives a message a new id, offset and time, so the old ones are passed over. */
    private static final List<String> FIELDS = List.of(
            "topic", "queue", "queues", "key", "tag", "properties", "body", "bodyBase64", "id", "offset", "storedAt");

    /**
     * Reads a line, for another topic than its own if one is given.
     *
     * @throws IllegalArgumentException if it is not a message
     */
    static ImportLine parse(String line, @Nullable String topic) {
        Map<String, @Nullable Object> json = Json.readObject(line);
        for (String name : json.keySet()) {
            if (!FIELDS.contains(name)) {
                throw new IllegalArgumentException(
                        "The field " + Limits.quote(name) + " is not one of " + String.join(", ", FIELDS));
            }
        }
        String target = topic != null ? topic : optionalText(json, "topic");
        if (target == null) {
            throw new IllegalArgumentException("It names no \"topic\". Give one with -t");
        }
        Message.Builder builder =
                Message.builder(target).key(optionalText(json, "key")).tag(optionalText(json, "tag"));
        Object properties = json.get("properties");
        if (properties instanceof Map<?, ?> map) {
            map.forEach(
                    (name, value) -> builder.property(String.valueOf(name), Json.text(String.valueOf(name), value)));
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
                optionalCount(json, "queue", 0, Limits.QUEUES - 1),
                optionalCount(json, "queues", 1, Limits.QUEUES));
    }

    /** Returns whether the message goes to its old queue in a topic of some width. At another width its key chooses. */
    boolean keepsQueueAmong(int width) {
        return queue != null && queue < width && (queues == null || queues == width);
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

    private static @Nullable Integer optionalCount(Map<String, @Nullable Object> json, String name, int min, int max) {
        return json.get(name) == null
                ? null
                : (int) Limits.between("\"" + name + "\"", Json.whole(name, json.get(name)), min, max);
    }
}
