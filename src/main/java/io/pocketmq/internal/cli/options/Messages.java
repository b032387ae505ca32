package io.pocketmq.internal.cli.options;

import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.StoredMessage;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A message as one line of text, and as the JSON object that an export holds. */
public final class Messages {
    private Messages() {}

    public static Map<String, Object> json(StoredMessage message, boolean withBody) {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("id", message.id());
        json.put("topic", message.topic());
        json.put("queue", message.queue().id());
        json.put("offset", message.offset());
        json.put("storedAt", message.storedAt());
        json.putAll(content(message, withBody));
        return json;
    }

    /** Returns what the sender set. A body that is not UTF-8 goes in {@code bodyBase64}. */
    public static Map<String, Object> content(MessageContent message, boolean withBody) {
        Map<String, Object> json = new LinkedHashMap<>();
        Optional.ofNullable(message.key()).ifPresent(key -> json.put("key", key));
        Optional.ofNullable(message.tag()).ifPresent(tag -> json.put("tag", tag));
        Optional.ofNullable(message.deduplicationId()).ifPresent(id -> json.put("deduplicationId", id));
        Optional.ofNullable(message.timeToLive()).ifPresent(time -> json.put("timeToLive", time.toString()));
        if (!message.properties().isEmpty()) {
            json.put("properties", message.properties());
        }
        if (withBody) {
            byte[] body = message.body();
            String text = new String(body, StandardCharsets.UTF_8);
            if (Arrays.equals(body, text.getBytes(StandardCharsets.UTF_8))) {
                json.put("body", text);
            } else {
                json.put("bodyBase64", Base64.getEncoder().encodeToString(body));
            }
        }
        return json;
    }

    /** Prints a message on one line, with its body unless the character set is null. */
    public static void print(CommonOptions call, StoredMessage message, @Nullable Charset charset) {
        if (call.json) {
            call.terminal.out().println(Json.write(json(message, charset != null)));
            return;
        }
        String line = "MSGID: " + message.id() + " " + message.queue() + "@" + message.offset() + " "
                + Text.of(message.storedAt(), call.terminal.zone())
                + (message.key() == null ? "" : " key=" + Text.literal(message.key()))
                + (message.tag() == null ? "" : " tag=" + Text.literal(message.tag()))
                + (message.deduplicationId() == null
                        ? ""
                        : " deduplicationId=" + Text.literal(message.deduplicationId()))
                + (message.timeToLive() == null ? "" : " timeToLive=" + message.timeToLive())
                + (message.properties().isEmpty()
                        ? ""
                        : " " + Text.literal(message.properties().toString()))
                + (charset == null ? "" : " BODY: " + Text.body(message.body(), charset));
        call.terminal.out().println(Text.escape(line));
    }
}
