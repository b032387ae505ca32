package io.pocketmq.message;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a sender put in a message.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface MessageContent {
    /** Returns the topic. */
    String topic();

    /** Returns the key that orders the message, or null if it has none. */
    @Nullable
    String key();

    /** Returns the tag, or null if the message has none. */
    @Nullable
    String tag();

    /** Returns the properties in the order in which they were set. The map cannot be changed. */
    Map<String, String> properties();

    /** Returns one property, or null if it is not set. */
    default @Nullable String property(String name) {
        return properties().get(name);
    }

    /** Returns a copy of the body. */
    byte[] body();

    /** Returns the length of the body in bytes. */
    int bodyLength();

    /** Returns the body decoded as UTF-8, with U+FFFD in place of bytes that are not. */
    default String bodyAsString() {
        return new String(body(), StandardCharsets.UTF_8);
    }
}
