package io.pocketmq.internal.remote;

import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Retention;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.agrona.collections.LongArrayList;

/** The wire form of each value that is not a collection, an enum, a record or a report. */
final class ScalarCodecs {
    private interface Encoder<T> {
        void write(DataOutputStream out, T value) throws IOException;
    }

    private interface Decoder<T> {
        T read(DataInputStream in) throws IOException;
    }

    private record Leaf<T>(Class<T> type, Encoder<T> encoder, Decoder<T> decoder) {
        void write(DataOutputStream out, Object value) throws IOException {
            encoder.write(out, type.cast(value));
        }
    }

    private static final Map<Class<?>, Leaf<?>> LEAVES = Stream.<Leaf<?>>of(
                    new Leaf<>(Boolean.class, DataOutputStream::writeBoolean, DataInputStream::readBoolean),
                    new Leaf<>(Integer.class, DataOutputStream::writeInt, DataInputStream::readInt),
                    new Leaf<>(Long.class, DataOutputStream::writeLong, DataInputStream::readLong),
                    new Leaf<>(String.class, ValueCodec::writeText, ValueCodec::readText),
                    text(Instant.class, Instant::parse),
                    text(Duration.class, Duration::parse),
                    text(MessageId.class, MessageId::parse),
                    text(Path.class, Path::of),
                    new Leaf<>(OptionalLong.class, ScalarCodecs::writeOptional, ScalarCodecs::readOptional),
                    new Leaf<>(MessageQueue.class, ScalarCodecs::writeQueue, ScalarCodecs::readQueue),
                    new Leaf<>(MessageFilter.class, ScalarCodecs::writeFilter, ScalarCodecs::readFilter),
                    new Leaf<>(StartPosition.class, ScalarCodecs::writePosition, ScalarCodecs::readPosition),
                    new Leaf<>(RetryPolicy.class, ScalarCodecs::writeRetry, ScalarCodecs::readRetry),
                    new Leaf<>(Retention.class, ScalarCodecs::writeRetention, ScalarCodecs::readRetention),
                    new Leaf<>(Message.class, ScalarCodecs::writeMessage, ScalarCodecs::readMessage),
                    new Leaf<>(StoredMessage.class, ScalarCodecs::writeStored, ScalarCodecs::readStored),
                    new Leaf<>(SendResult.class, ScalarCodecs::writeResult, ScalarCodecs::readResult))
            .collect(Collectors.toUnmodifiableMap(Leaf::type, leaf -> leaf));

    private ScalarCodecs() {}

    static boolean has(Class<?> type) {
        return LEAVES.containsKey(boxed(type));
    }

    static void write(DataOutputStream out, Class<?> type, Object value) throws IOException {
        Objects.requireNonNull(LEAVES.get(boxed(type))).write(out, value);
    }

    static Object read(DataInputStream in, Class<?> type) throws IOException {
        return Objects.requireNonNull(LEAVES.get(boxed(type))).decoder().read(in);
    }

    private static Class<?> boxed(Class<?> type) {
        return type.isPrimitive() ? MethodType.methodType(type).wrap().returnType() : type;
    }

    private static <T> Leaf<T> text(Class<T> type, Function<String, T> parse) {
        return new Leaf<>(
                type,
                (out, value) -> ValueCodec.writeText(out, String.valueOf(value)),
                in -> parse.apply(ValueCodec.readText(in)));
    }

    private static void writeOptional(DataOutputStream out, OptionalLong value) throws IOException {
        ValueCodec.write(out, Long.class, value.isPresent() ? value.getAsLong() : null);
    }

    private static OptionalLong readOptional(DataInputStream in) throws IOException {
        return ValueCodec.read(in, Long.class) instanceof Long value ? OptionalLong.of(value) : OptionalLong.empty();
    }

    private static void writeQueue(DataOutputStream out, MessageQueue queue) throws IOException {
        ValueCodec.writeText(out, queue.topic());
        out.writeInt(queue.id());
    }

    private static MessageQueue readQueue(DataInputStream in) throws IOException {
        return new MessageQueue(ValueCodec.readText(in), in.readInt());
    }

    private static void writeFilter(DataOutputStream out, MessageFilter filter) throws IOException {
        out.writeBoolean(filter instanceof TagFilter);
        ValueCodec.writeText(out, filter.expression());
    }

    private static MessageFilter readFilter(DataInputStream in) throws IOException {
        return in.readBoolean() ? TagFilter.of(ValueCodec.readText(in)) : SqlFilter.of(ValueCodec.readText(in));
    }

    private static void writePosition(DataOutputStream out, StartPosition position) throws IOException {
        ValueCodec.writeText(out, ApiAccess.time(position).toString());
    }

    private static StartPosition readPosition(DataInputStream in) throws IOException {
        return StartPosition.at(Instant.parse(ValueCodec.readText(in)));
    }

    private static void writeRetention(DataOutputStream out, Retention retention) throws IOException {
        ValueCodec.writeText(out, retention.age().toString());
        ValueCodec.writeText(out, retention.whenFull().name());
        ValueCodec.write(out, Duration.class, retention.timeToLive().orElse(null));
        writeOptional(out, retention.maxBytes());
    }

    private static Retention readRetention(DataInputStream in) throws IOException {
        Retention retention = Retention.ofAge(Duration.parse(ValueCodec.readText(in)))
                .withWhenFull(Retention.WhenFull.valueOf(ValueCodec.readText(in)));
        if (ValueCodec.read(in, Duration.class) instanceof Duration timeToLive) {
            retention = retention.withTimeToLive(timeToLive);
        }
        OptionalLong maxBytes = readOptional(in);
        return maxBytes.isPresent() ? retention.withMaxBytes(maxBytes.getAsLong()) : retention;
    }

    private static void writeRetry(DataOutputStream out, RetryPolicy policy) throws IOException {
        long[] delays = ApiAccess.delays(policy);
        out.writeInt(delays.length);
        for (long delay : delays) {
            out.writeLong(delay);
        }
        out.writeInt(policy.maxRetries());
    }

    private static RetryPolicy readRetry(DataInputStream in) throws IOException {
        LongArrayList delays = new LongArrayList();
        for (int n = in.readInt(); n > 0; n--) {
            delays.addLong(in.readLong());
        }
        return ApiAccess.retry(delays.toLongArray(), in.readInt());
    }

    private static void writeContent(DataOutputStream out, MessageContent content) throws IOException {
        ValueCodec.writeText(out, content.topic());
        ValueCodec.write(out, String.class, content.key());
        ValueCodec.write(out, String.class, content.tag());
        ValueCodec.write(out, String.class, content.deduplicationId());
        ValueCodec.write(out, Duration.class, content.timeToLive());
        Map<String, String> properties = content.properties();
        out.writeInt(properties.size());
        for (Map.Entry<String, String> property : properties.entrySet()) {
            ValueCodec.writeText(out, property.getKey());
            ValueCodec.writeText(out, property.getValue());
        }
        ValueCodec.writeBytes(out, content.body());
    }

    private static Message.Builder readContent(DataInputStream in) throws IOException {
        Message.Builder builder = Message.builder(ValueCodec.readText(in))
                .key((String) ValueCodec.read(in, String.class))
                .tag((String) ValueCodec.read(in, String.class))
                .deduplicationId((String) ValueCodec.read(in, String.class))
                .timeToLive((Duration) ValueCodec.read(in, Duration.class));
        for (int n = in.readInt(); n > 0; n--) {
            builder.property(ValueCodec.readText(in), ValueCodec.readText(in));
        }
        return builder.body(ValueCodec.readBytes(in));
    }

    private static void writeMessage(DataOutputStream out, Message message) throws IOException {
        writeContent(out, message);
        ValueCodec.write(out, Duration.class, message.delay());
        ValueCodec.write(out, Instant.class, message.deliverAt());
    }

    private static Message readMessage(DataInputStream in) throws IOException {
        Message.Builder builder = readContent(in);
        if (ValueCodec.read(in, Duration.class) instanceof Duration delay) {
            builder.delay(delay);
        }
        if (ValueCodec.read(in, Instant.class) instanceof Instant due) {
            builder.deliverAt(due);
        }
        return builder.build();
    }

    private static void writeStored(DataOutputStream out, StoredMessage message) throws IOException {
        writeContent(out, message);
        out.writeLong(ApiAccess.store(message.id()));
        out.writeLong(ApiAccess.origin(message));
        out.writeLong(ApiAccess.position(message));
        out.writeInt(message.queue().id());
        out.writeLong(message.offset());
        out.writeLong(message.storedAt().toEpochMilli());
        out.writeInt(ApiAccess.hops(message));
    }

    private static StoredMessage readStored(DataInputStream in) throws IOException {
        Message content = readContent(in).build();
        return ApiAccess.stored(
                in.readLong(),
                in.readLong(),
                in.readLong(),
                new MessageQueue(content.topic(), in.readInt()),
                in.readLong(),
                in.readLong(),
                in.readInt(),
                ApiAccess.payload(content));
    }

    private static void writeResult(DataOutputStream out, SendResult result) throws IOException {
        out.writeLong(ApiAccess.store(result.id()));
        out.writeLong(ApiAccess.position(result.id()));
        ValueCodec.write(out, MessageQueue.class, result.isScheduled() ? null : result.queue());
        out.writeLong(result.isScheduled() ? -1 : result.offset());
        out.writeBoolean(result.isDuplicate());
    }

    private static SendResult readResult(DataInputStream in) throws IOException {
        return ApiAccess.result(
                in.readLong(),
                in.readLong(),
                (MessageQueue) ValueCodec.read(in, MessageQueue.class),
                in.readLong(),
                in.readBoolean());
    }
}
