package io.pocketmq.internal.produce;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.Murmur2;
import io.pocketmq.message.Message;
import java.nio.charset.StandardCharsets;

/** Names the scheduled messages of a topic that have a key. */
public record TimerKey(String topic, String key) {
    /** Checks a caller's arguments. */
    public static TimerKey of(String topic, String key) {
        Checks.key(key);
        return new TimerKey(Checks.name("topic", topic), key);
    }

    public boolean covers(Message message) {
        return topic.equals(message.topic()) && key.equals(message.key());
    }

    int keyHash() {
        byte[] bytes = key.getBytes(StandardCharsets.UTF_8);
        return Murmur2.hash(bytes, 0, bytes.length);
    }
}
