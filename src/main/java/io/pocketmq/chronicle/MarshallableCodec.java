package io.pocketmq.chronicle;

import io.pocketmq.codec.Codec;
import io.pocketmq.internal.arguments.Checks;
import java.util.function.Supplier;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesMarshallable;

/**
 * A codec whose body is exactly what a value's {@code writeMarshallable} writes. Thread-safe.
 *
 * <p>With no JVM flag, Chronicle's default marshalling reaches only the public fields of a public class. Any other
 * class must write its own {@code writeMarshallable} and {@code readMarshallable}.
 *
 * @param <T> the type of the values
 */
public final class MarshallableCodec<T extends BytesMarshallable> implements Codec<T> {
    private final Supplier<T> factory;

    private MarshallableCodec(Supplier<T> factory) {
        this.factory = factory;
    }

    /** Returns a codec that reads each body into a new value from the factory, such as {@code Order::new}. */
    public static <T extends BytesMarshallable> MarshallableCodec<T> of(Supplier<T> factory) {
        return new MarshallableCodec<>(Checks.present("factory", factory));
    }

    @Override
    public byte[] encode(T value) {
        Bytes<byte[]> bytes = Bytes.allocateElasticOnHeap();
        try {
            value.writeMarshallable(bytes);
            return bytes.toByteArray();
        } catch (AssertionError e) {
            throw explained(e);
        } finally {
            bytes.releaseLast();
        }
    }

    /**
     * Reads a value, which must take up the whole body: bytes that are left over mean that it was of another type. To
     * let later versions add fields, skip the rest in {@code readMarshallable}.
     */
    @Override
    public T decode(byte[] body) {
        Bytes<byte[]> bytes = Bytes.wrapForRead(body);
        try {
            T value = factory.get();
            value.readMarshallable(bytes);
            if (bytes.readRemaining() != 0) {
                throw new IllegalArgumentException(value.getClass().getName() + " left " + bytes.readRemaining()
                        + " of the body's " + body.length + " bytes unread");
            }
            return value;
        } catch (AssertionError e) {
            throw explained(e);
        } finally {
            bytes.releaseLast();
        }
    }

    /** Chronicle reports a field that it may not touch as an error with no advice. */
    private static IllegalStateException explained(AssertionError error) {
        if (!(error.getCause() instanceof IllegalAccessException)) {
            throw error;
        }
        return new IllegalStateException(
                "Chronicle cannot reach the value's fields: make the class and its fields public, or implement"
                        + " writeMarshallable and readMarshallable",
                error);
    }
}
