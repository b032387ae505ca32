package io.pocketmq.consumer;

import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;

/**
 * One attempt at one message. Its methods that change something must be called before the handler returns, and throw
 * {@link IllegalStateException} after that. Not thread-safe.
 */
public interface Delivery {
    /** Returns the message. */
    StoredMessage message();

    /** Returns which attempt this is: 1 the first time. */
    int attempt();

    /**
     * Publishes a message in one atomic step with the acknowledgement, so exactly once; if the attempt fails, it is not
     * published. One handler call may send up to 64 MiB. A message that would pass the hop limit makes this one a dead
     * letter instead. It refuses what a producer would.
     */
    void send(Message message);

    /** Fails this attempt, and sets the wait before the next. It counts against the retry limit. */
    void retryAfter(Duration delay);

    /** Fails this attempt, and makes the message a dead letter at once, with the given cause. */
    void deadLetter(String cause);
}
