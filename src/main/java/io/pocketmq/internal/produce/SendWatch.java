package io.pocketmq.internal.produce;

import io.pocketmq.message.Message;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Lets a diagnosis hear of plain sends for a moment, on the senders' own threads. While none listens, a send pays one read. Thread-safe. */
public final class SendWatch {
    private volatile @Nullable Consumer<String> listener;

    /** Tells a listener the topic of each send from now on, or nobody if it is null. It is called with no lock held. */
    public void tell(@Nullable Consumer<String> next) {
        listener = next;
    }

    void sending(@Nullable Message message) {
        Consumer<String> current = listener;
        if (current != null && message != null) {
            current.accept(message.topic());
        }
    }

    void sending(@Nullable List<Message> messages) {
        if (listener != null && messages != null && !messages.isEmpty()) {
            sending(messages.get(0));
        }
    }
}
