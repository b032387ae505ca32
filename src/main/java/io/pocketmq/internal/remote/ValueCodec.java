package io.pocketmq.internal.remote;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.admin.VerifyReport;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.store.ReadResult;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Proxy;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes and reads values by their declared type. A value is a presence byte and then its parts; a collection is a count
 * and its elements; a report or record is a count and its named fields. Reports come back as proxies.
 */
final class ValueCodec {
    private static final Set<Class<?>> REPORTS = Set.of(
            DeadLetter.class,
            GroupInfo.class,
            GroupLag.class,
            MemberInfo.class,
            PendingTransaction.class,
            QueueLag.class,
            ReadResult.class,
            RecoveryReport.class,
            ScheduledMessage.class,
            StoreStatus.class,
            StuckHandler.class,
            TopicInfo.class,
            VerifyReport.class);

    private ValueCodec() {}

    /** Returns whether a method's arguments and result can be written. Callbacks and handles cannot. */
    static boolean carries(Method method) {
        return carries(method.getGenericReturnType())
                && Arrays.stream(method.getGenericParameterTypes()).allMatch(ValueCodec::carries);
    }

    private static boolean carries(Type type) {
        if (type instanceof ParameterizedType generic) {
            return Set.of(List.class, Map.class, SortedMap.class, Optional.class)
                            .contains(raw(type))
                    && Arrays.stream(generic.getActualTypeArguments()).allMatch(ValueCodec::carries);
        }
        return type instanceof Class<?> c
                && (c == void.class || c.isEnum() || c.isRecord() || REPORTS.contains(c) || ScalarCodecs.has(c));
    }

    static void write(DataOutputStream out, Type type, @Nullable Object value) throws IOException {
        out.writeBoolean(value != null);
        if (value == null) {
            return;
        }
        Class<?> raw = raw(type);
        if (ScalarCodecs.has(raw)) {
            ScalarCodecs.write(out, raw, value);
        } else if (value instanceof Enum<?> constant) {
            writeText(out, constant.name());
        } else if (value instanceof Optional<?> optional) {
            write(out, argument(type, 0), optional.orElse(null));
        } else if (value instanceof List<?> list) {
            out.writeInt(list.size());
            for (Object element : list) {
                write(out, argument(type, 0), element);
            }
        } else if (value instanceof Map<?, ?> map) {
            out.writeInt(map.size());
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                write(out, argument(type, 0), entry.getKey());
                write(out, argument(type, 1), entry.getValue());
            }
        } else {
            List<Method> fields = fields(raw);
            out.writeInt(fields.size());
            for (Method field : fields) {
                writeText(out, field.getName());
                write(out, field.getGenericReturnType(), get(field, value));
            }
        }
    }

    static @Nullable Object read(DataInputStream in, Type type) throws IOException {
        if (!in.readBoolean()) {
            return null;
        }
        Class<?> raw = raw(type);
        if (ScalarCodecs.has(raw)) {
            return ScalarCodecs.read(in, raw);
        } else if (raw.isEnum()) {
            String name = readText(in);
            return Arrays.stream(raw.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(name))
                    .findAny()
                    .orElseThrow(() -> mismatch(raw));
        } else if (raw == Optional.class) {
            return Optional.ofNullable(read(in, argument(type, 0)));
        } else if (raw == List.class) {
            List<@Nullable Object> list = new ArrayList<>();
            for (int n = in.readInt(); n > 0; n--) {
                list.add(read(in, argument(type, 0)));
            }
            return list;
        } else if (raw == Map.class || raw == SortedMap.class) {
            Map<Object, @Nullable Object> map = raw == Map.class ? new LinkedHashMap<>() : new TreeMap<>();
            for (int n = in.readInt(); n > 0; n--) {
                map.put(read(in, argument(type, 0)), read(in, argument(type, 1)));
            }
            return map;
        }
        return readFields(in, raw);
    }

    private static Object readFields(DataInputStream in, Class<?> type) throws IOException {
        List<Method> fields = fields(type);
        if (in.readInt() != fields.size()) {
            throw mismatch(type);
        }
        Map<String, @Nullable Object> values = new LinkedHashMap<>();
        for (Method field : fields) {
            if (!readText(in).equals(field.getName())) {
                throw mismatch(type);
            }
            values.put(field.getName(), read(in, field.getGenericReturnType()));
        }
        if (!type.isRecord()) {
            return proxy(type, type.getSimpleName() + values, (method, arguments) -> values.get(method.getName()));
        }
        try {
            return type.getDeclaredConstructor(
                            fields.stream().map(Method::getReturnType).toArray(Class<?>[]::new))
                    .newInstance(values.values().toArray());
        } catch (ReflectiveOperationException e) {
            throw new IOException("Could not make a " + type.getSimpleName(), e);
        }
    }

    /** Answers the methods of an interface, those with a default body too. */
    interface Answers {
        @Nullable
        Object answer(Method method, Object[] arguments);
    }

    static <T> T proxy(Class<T> type, String description, Answers answers) {
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.getDeclaringClass() != Object.class) {
                return answers.answer(method, arguments == null ? new Object[0] : arguments);
            }
            return switch (method.getName()) {
                case "equals" -> proxy == arguments[0];
                case "hashCode" -> System.identityHashCode(proxy);
                default -> description;
            };
        };
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    static void writeText(DataOutputStream out, String text) throws IOException {
        writeBytes(out, text.getBytes(StandardCharsets.UTF_8));
    }

    static String readText(DataInputStream in) throws IOException {
        return new String(readBytes(in), StandardCharsets.UTF_8);
    }

    static void writeBytes(DataOutputStream out, byte[] bytes) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    /** Takes memory only as bytes arrive, so that a garbled length costs nothing. */
    static byte[] readBytes(DataInputStream in) throws IOException {
        int length = in.readInt();
        if (length < 0 || length > Checks.BODY_BYTES) {
            throw new IOException("A value claims to be " + length + " bytes long");
        }
        byte[] bytes = in.readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException();
        }
        return bytes;
    }

    private static List<Method> fields(Class<?> type) {
        if (type.isRecord()) {
            return Arrays.stream(type.getRecordComponents())
                    .map(RecordComponent::getAccessor)
                    .toList();
        } else if (!REPORTS.contains(type)) {
            throw new IllegalArgumentException("A " + type.getName() + " cannot cross the admin socket");
        }
        return Arrays.stream(type.getMethods())
                .filter(method -> !Modifier.isStatic(method.getModifiers()))
                .sorted(Comparator.comparing(Method::getName))
                .toList();
    }

    private static @Nullable Object get(Method field, Object value) throws IOException {
        try {
            return field.invoke(value);
        } catch (ReflectiveOperationException e) {
            throw new IOException("Could not read " + field, e);
        }
    }

    private static Class<?> raw(Type type) {
        return (Class<?>) (type instanceof ParameterizedType generic ? generic.getRawType() : type);
    }

    private static Type argument(Type type, int index) {
        return ((ParameterizedType) type).getActualTypeArguments()[index];
    }

    private static PocketMQException mismatch(Class<?> type) {
        return new PocketMQException("mqadmin and the application disagree on what a " + type.getSimpleName()
                + " is: use the mqadmin of the application's PocketMQ version");
    }
}
