package io.pocketmq.spring;

import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends objects as messages, in step with the work around the call. Thread-safe. A {@code String} is sent as UTF-8, a {@code byte[]} as
 * it is, and anything else as JSON. When a send or a cancellation takes effect depends on where it is made:
 *
 * <ul>
 *   <li>in a Spring transaction, if and only if the database commits, even when the process is killed in between;
 *   <li>otherwise, on the thread of a {@link PocketListener}, in one atomic step with the acknowledgement;
 *   <li>anywhere else, at once.
 * </ul>
 *
 * <p>Each call can fail as a {@link Producer}'s can. A payload that cannot be written is an {@link IllegalArgumentException}. A
 * transaction that is not on the application's {@code DataSource} is an {@link IllegalStateException}.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface PocketTemplate {
    /** Sends a payload with no key. */
    void send(String topic, Object payload);

    /** Sends a payload. Messages with one key keep their order. */
    void send(String topic, @Nullable String key, Object payload);

    /** Sends a payload that is held back for a while. In a transaction the delay counts from the commit. */
    void schedule(String topic, @Nullable String key, Object payload, Duration delay);

    /** Starts a message with a payload, so that you can add a tag, properties or a time to live before you send it. */
    Message.Builder message(String topic, Object payload);

    /** Sends a message. */
    void send(Message message);

    /** Sends messages in order. In a transaction that costs one write to the database and one force, where each send costs as much. */
    void sendAll(List<Message> messages);

    /** Cancels the scheduled messages of a topic that have a key. It covers what was sent before this call, and not what is sent after. */
    void cancelByKey(String topic, String key);
}
