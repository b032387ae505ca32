package io.pocketmq.internal.remote;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What is said on the socket. Numbers are big-endian, and values are as {@link ValueCodec} writes them.
 *
 * <pre>
 * greeting, from the host   int magic, int version
 * request                   text call, such as "Operator.lag(String)", then each argument
 * answer                    byte 0, then the result; or byte 1, text kind of failure, text message, and for damage its file and position
 * </pre>
 *
 * A request can name only a call in {@link #CALLS}, and that call's declared types decide how its bytes are read. So
 * nothing that arrives ever chooses a class.
 */
final class Protocol {
    static final int MAGIC = 0x504D5141;
    static final int VERSION = 2;
    static final int OK = 0;
    static final int FAILED = 1;

    /** A method of one of the served interfaces. */
    record Call(Class<?> service, Method method) {}

    /** The served calls, which are what mqadmin needs. A new method of these interfaces is not served until it is named here. */
    static final Map<String, Call> CALLS = Stream.of(
                    calls(Operator.class, """
                            addToHistory deadLettersAfter detach handlerSends history move overrides sampleBacklog sampleNewest
                            leftBehind makeRoomToSend findByPosition setConcurrency unqueued watchHandlerSends abandon accessList backup cleanUp clients deleteAccount putAccount setOpenAddresses
                             clearRetention clockSteps cloneOffsets createTopic deadLetter deadLetters
                            deleteGroup deleteTopic discard discardAll failing findById findByKey findByOffset group groupSettings
                            groups groupsOf hasFinishedMessages indexEntries lag pinnedBy putGroup putSetting putTopic putValue queueCount recovery
                            redrive redriveAll relay resetOffset resetOffsets resizeTopic resolveTransaction retention rewindOffsets
                            scheduled setPermission setRetention setRetriesEnabled settings states status storeId topicBytes topics
                            transactions values verify"""),
                    calls(MessageStore.class, "append flush maxOffset minOffset offsetAt read"),
                    calls(OffsetStore.class, "committed"),
                    calls(Producer.class, "cancel cancelByKey send sendAll"),
                    calls(Host.class, "pid stacks startedAt version"))
            .flatMap(List::stream)
            .collect(Collectors.toUnmodifiableMap(call -> name(call.service(), call.method()), call -> call));

    private Protocol() {}

    /** Returns the methods with some names, but for overloads that take a callback. */
    private static List<Call> calls(Class<?> service, String names) {
        List<String> wanted = List.of(names.split("\\s+", -1));
        return Arrays.stream(service.getMethods())
                .filter(method -> wanted.contains(method.getName()) && ValueCodec.carries(method))
                .map(method -> new Call(service, method))
                .toList();
    }

    static String name(Class<?> service, Method method) {
        return Arrays.stream(method.getParameterTypes())
                .map(Class::getSimpleName)
                .collect(Collectors.joining(",", service.getSimpleName() + "." + method.getName() + "(", ")"));
    }

    /** An exception that keeps its type. */
    private record Kind(Class<? extends RuntimeException> type, Function<String, RuntimeException> make) {}

    /** A subclass comes before its superclass. */
    private static final List<Kind> KINDS = List.of(
            new Kind(IllegalArgumentException.class, IllegalArgumentException::new),
            new Kind(IllegalStateException.class, IllegalStateException::new),
            new Kind(UnsupportedOperationException.class, UnsupportedOperationException::new),
            new Kind(UnknownTopicException.class, UnknownTopicException::new),
            new Kind(NotPermittedException.class, NotPermittedException::new),
            new Kind(StoreFullException.class, StoreFullException::new),
            new Kind(StoreLockedException.class, StoreLockedException::new),
            new Kind(OutcomeUnknownException.class, OutcomeUnknownException::new),
            new Kind(UnsupportedFormatException.class, UnsupportedFormatException::new),
            new Kind(StorageException.class, StorageException::new),
            new Kind(PocketMQException.class, PocketMQException::new));

    static void writeFailure(DataOutputStream out, Throwable failure) throws IOException {
        out.writeByte(FAILED);
        if (failure instanceof CorruptStoreException damage) {
            ValueCodec.writeText(out, CorruptStoreException.class.getSimpleName());
            ValueCodec.writeText(out, String.valueOf(damage.getMessage()));
            ValueCodec.writeText(out, damage.file());
            out.writeLong(damage.position());
            return;
        }
        Optional<Kind> known =
                KINDS.stream().filter(kind -> kind.type().isInstance(failure)).findFirst();
        ValueCodec.writeText(out, known.map(kind -> kind.type().getSimpleName()).orElse(""));
        ValueCodec.writeText(
                out, known.isPresent() ? String.valueOf(failure.getMessage()) : "The host failed: " + failure);
    }

    static RuntimeException readFailure(DataInputStream in) throws IOException {
        String name = ValueCodec.readText(in);
        String message = ValueCodec.readText(in);
        if (name.equals(CorruptStoreException.class.getSimpleName())) {
            return damage(ValueCodec.readText(in), in.readLong(), message);
        }
        return KINDS.stream()
                .filter(kind -> kind.type().getSimpleName().equals(name))
                .findFirst()
                .map(kind -> kind.make().apply(message))
                .orElseGet(() -> new PocketMQException(message));
    }

    /** The constructor puts words around the problem, which the message already has. */
    private static CorruptStoreException damage(String file, long position, String message) {
        String frame = String.valueOf(new CorruptStoreException(file, position, "\0").getMessage());
        int start = Math.min(frame.lastIndexOf(0), message.length());
        int end = message.length() - (frame.length() - frame.lastIndexOf(0) - 1);
        return new CorruptStoreException(file, position, message.substring(start, Math.max(start, end)));
    }
}
