package io.pocketmq.internal.access;

import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Makes and opens the public values. Their constructors and fields are hidden, because whatever is public is kept for
 * good; constant method handles reach them at no cost once compiled, and need no mutable static hook.
 */
public final class ApiAccess {
    private static final MethodHandle NEW_ID = constructor(MessageId.class, long.class, long.class);
    private static final MethodHandle NEW_RESULT =
            constructor(SendResult.class, long.class, long.class, MessageQueue.class, long.class, boolean.class);
    private static final MethodHandle NEW_STORED = constructor(
            StoredMessage.class,
            long.class,
            long.class,
            long.class,
            MessageQueue.class,
            long.class,
            long.class,
            int.class,
            Payload.class);
    private static final MethodHandle NEW_RETRY = constructor(RetryPolicy.class, long[].class, int.class);
    private static final VarHandle RETRY_DELAYS = field(RetryPolicy.class, "delayMillis", long[].class);
    private static final VarHandle POSITION_TIME = field(StartPosition.class, "time", Instant.class);
    private static final VarHandle ID_STORE = field(MessageId.class, "store", long.class);
    private static final VarHandle ID_POSITION = field(MessageId.class, "position", long.class);
    private static final VarHandle MESSAGE_PAYLOAD = field(Message.class, "payload", Payload.class);
    private static final VarHandle STORED_PAYLOAD = field(StoredMessage.class, "payload", Payload.class);
    private static final VarHandle STORED_ORIGIN = field(StoredMessage.class, "origin", long.class);
    private static final VarHandle STORED_POSITION = field(StoredMessage.class, "position", long.class);
    private static final VarHandle STORED_AT = field(StoredMessage.class, "storedAtMillis", long.class);
    private static final VarHandle STORED_HOPS = field(StoredMessage.class, "hops", int.class);

    private ApiAccess() {}

    public static MessageId id(long store, long position) {
        try {
            return (MessageId) NEW_ID.invokeExact(store, position);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Makes a send's result; a null queue means that the message is scheduled. */
    public static SendResult result(long store, long position, @Nullable MessageQueue queue, long offset) {
        return result(store, position, queue, offset, false);
    }

    public static SendResult result(
            long store, long position, @Nullable MessageQueue queue, long offset, boolean duplicate) {
        try {
            return (SendResult) NEW_RESULT.invokeExact(store, position, queue, offset, duplicate);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static StoredMessage stored(
            long store, long origin, MessageQueue queue, long offset, long storedAtMillis, int hops, Payload payload) {
        return stored(store, origin, origin, queue, offset, storedAtMillis, hops, payload);
    }

    public static StoredMessage stored(
            long store,
            long origin,
            long position,
            MessageQueue queue,
            long offset,
            long storedAtMillis,
            int hops,
            Payload payload) {
        try {
            return (StoredMessage)
                    NEW_STORED.invokeExact(store, origin, position, queue, offset, storedAtMillis, hops, payload);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Makes a policy from the waits before its first retries, of which the last repeats. */
    public static RetryPolicy retry(long[] delayMillis, int maxRetries) {
        try {
            return (RetryPolicy) NEW_RETRY.invokeExact(delayMillis.clone(), maxRetries);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    public static long[] delays(RetryPolicy policy) {
        return ((long[]) RETRY_DELAYS.get(policy)).clone();
    }

    /** Returns a position's instant: {@link Instant#MIN} for the earliest, and {@link Instant#MAX} for the latest. */
    public static Instant time(StartPosition position) {
        return (Instant) POSITION_TIME.get(position);
    }

    public static long store(MessageId id) {
        return (long) ID_STORE.get(id);
    }

    public static long position(MessageId id) {
        return (long) ID_POSITION.get(id);
    }

    public static Payload payload(Message message) {
        return (Payload) MESSAGE_PAYLOAD.get(message);
    }

    public static Payload payload(StoredMessage message) {
        return (Payload) STORED_PAYLOAD.get(message);
    }

    /** Returns the position half of the message's id. */
    public static long origin(StoredMessage message) {
        return (long) STORED_ORIGIN.get(message);
    }

    /** Returns the log position at which a message entered its queue. For a held copy it is no later than that. */
    public static long position(StoredMessage message) {
        return (long) STORED_POSITION.get(message);
    }

    public static long storedAtMillis(StoredMessage message) {
        return (long) STORED_AT.get(message);
    }

    /** Returns how many handlers' sends led to the message. */
    public static int hops(StoredMessage message) {
        return (int) STORED_HOPS.get(message);
    }

    private static MethodHandle constructor(Class<?> type, Class<?>... parameters) {
        try {
            return MethodHandles.privateLookupIn(type, MethodHandles.lookup())
                    .findConstructor(type, MethodType.methodType(void.class, parameters));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type.getName(), e);
        }
    }

    private static VarHandle field(Class<?> type, String name, Class<?> fieldType) {
        try {
            return MethodHandles.privateLookupIn(type, MethodHandles.lookup()).findVarHandle(type, name, fieldType);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type.getName(), e);
        }
    }

    private static RuntimeException unchecked(Throwable e) {
        if (e instanceof Error error) {
            throw error;
        }
        return new IllegalStateException(e);
    }
}
