package io.pocketmq.codec;

import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import java.util.Objects;

/**
 * A topic whose bodies are values of one type. It makes ordinary messages and handlers, so it works with delays,
 * transactions and every broker. Immutable.
 *
 * <pre>{@code
 * TypedTopic<Order> orders = TypedTopic.of("orders", codec);
 * mq.producer().send(orders.message(order).key(order.id()).build());
 * mq.consumer("billing").subscribe(orders.name()).start(orders.handler((order, delivery) -> bill(order)));
 * }</pre>
 *
 * @param <T> the type of the values
 */
public final class TypedTopic<T> {
    private final String name;
    private final Codec<T> codec;

    private TypedTopic(String name, Codec<T> codec) {
        this.name = name;
        this.codec = codec;
    }

    /**
     * Pairs a topic, which need not exist yet, with a codec.
     *
     * @throws IllegalArgumentException if the name is not a valid topic name
     */
    public static <T> TypedTopic<T> of(String name, Codec<T> codec) {
        return new TypedTopic<>(Checks.name("topic", name), Checks.present("codec", codec));
    }

    /** Returns the topic's name. */
    public String name() {
        return name;
    }

    /**
     * Starts a message for this topic with a value as its body.
     *
     * @throws IllegalArgumentException with the codec's failure as its cause, if the value cannot be encoded
     */
    public Message.Builder message(T value) {
        Checks.present("value", value);
        try {
            return Message.builder(name).body(codec.encode(value));
        } catch (Exception e) {
            throw failure("The value for topic " + name + " cannot be encoded", e);
        }
    }

    /**
     * Returns the value in a message, such as one that was polled or is part of a batch.
     *
     * @throws IllegalArgumentException with the codec's failure as its cause, if the body cannot be decoded
     */
    public T decode(MessageContent message) {
        byte[] body = Checks.present("message", message).body();
        try {
            return Objects.requireNonNull(codec.decode(body), "the codec returned null");
        } catch (Exception | StackOverflowError e) {
            // A deeply nested body overflows a recursive decoder every time, so it is as undecodable as any other.
            throw failure(
                    "The body of " + body.length + " bytes in topic " + message.topic() + " cannot be decoded", e);
        }
    }

    /**
     * Returns a handler that decodes each message and passes it on. One that cannot be decoded becomes a dead letter at
     * once, with the codec's failure as its cause. What the given handler throws is retried as usual.
     */
    public MessageHandler handler(TypedHandler<? super T> handler) {
        Checks.present("handler", handler);
        return delivery -> {
            T value;
            try {
                value = decode(delivery.message());
            } catch (IllegalArgumentException e) {
                if (e.getCause() instanceof InterruptedException) {
                    throw e; // The consumer is closing, which says nothing about the body.
                }
                delivery.deadLetter(String.valueOf(e.getMessage()));
                return;
            }
            handler.handle(value, delivery);
        };
    }

    @Override
    public String toString() {
        return "TypedTopic[" + name + "]";
    }

    private static IllegalArgumentException failure(String what, Throwable cause) {
        if (cause instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
        return new IllegalArgumentException(what + ": " + cause, cause);
    }
}
