package io.pocketmq.spring;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.StoredMessage;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;
import org.springframework.util.Assert;

/** What a listener method takes and returns, and how its arguments are made from a delivery. Immutable. */
final class ListenerSignature {
    /** A body that is not what the method takes. Trying it again would not help. */
    static final class UnreadableException extends Exception {
        private static final long serialVersionUID = 1;

        UnreadableException(Type type, String why) {
            super("The body cannot be read as " + type.getTypeName() + ": " + why);
        }
    }

    private interface Argument {
        Object of(Delivery delivery) throws UnreadableException;
    }

    private final List<Argument> arguments = new ArrayList<>();
    private final boolean batch;
    private final boolean async;
    private final boolean takesDelivery;

    /** Throws an {@link IllegalArgumentException} that says what is wrong with a method that cannot be a listener. */
    ListenerSignature(Method method, Class<?> beanType, Payloads payloads) {
        List<ResolvableType> types = new ArrayList<>();
        for (Type declared : method.getGenericParameterTypes()) {
            types.add(ResolvableType.forType(GenericTypeResolver.resolveType(declared, beanType)));
        }
        async = CompletionStage.class.isAssignableFrom(method.getReturnType());
        batch = types.stream().anyMatch(type -> type.toClass() == List.class);
        Assert.isTrue(
                async || method.getReturnType() == void.class,
                () -> "it returns " + method.getReturnType().getSimpleName()
                        + ", but must return void, or a CompletionStage whose completion acknowledges the message");
        Assert.isTrue(
                !types.isEmpty(), "it has no parameter, but must take the payload, a StoredMessage or a Delivery");
        if (batch) {
            Assert.isTrue(types.size() == 1, "a List is a batch, so it must be the only parameter");
            Assert.isTrue(!async, "it takes a batch, so it must return void");
            Assert.isTrue(!(types.get(0).getType() instanceof Class<?>), "its List does not say what is in it");
            types.set(0, types.get(0).getGeneric(0));
        }
        takesDelivery = types.stream().anyMatch(type -> type.toClass() == Delivery.class);
        Assert.isTrue(
                types.stream().filter(ListenerSignature::isPayload).count() <= 1,
                "only one parameter can be the payload: the others must be a StoredMessage or a Delivery");
        types.forEach(type -> arguments.add(argument(type, payloads)));
    }

    private static boolean isPayload(ResolvableType type) {
        return type.toClass() != Delivery.class && type.toClass() != StoredMessage.class;
    }

    private static Argument argument(ResolvableType parameter, Payloads payloads) {
        Class<?> raw = parameter.toClass();
        if (raw == Delivery.class) {
            return delivery -> delivery;
        } else if (raw == StoredMessage.class) {
            return Delivery::message;
        }
        Assert.isTrue(
                !MessageContent.class.isAssignableFrom(raw) && !Delivery.class.isAssignableFrom(raw),
                () -> "it takes a " + raw.getSimpleName() + ", where it must take a StoredMessage or a Delivery");
        Type type = parameter.hasGenerics() ? parameter.getType() : raw;
        Payloads.Reader reader = payloads.readerFor(type);
        return delivery -> {
            Object value;
            try {
                value = reader.read(delivery.message().body());
            } catch (Exception e) {
                throw new UnreadableException(type, e.toString());
            }
            if (value == null) {
                throw new UnreadableException(type, "it is JSON's null");
            }
            return value;
        };
    }

    boolean isBatch() {
        return batch;
    }

    boolean isAsync() {
        return async;
    }

    boolean takesDelivery() {
        return takesDelivery;
    }

    /** Returns the method's arguments. For a batch there is one, which is an element of its list. */
    Object[] argumentsFor(Delivery delivery) throws UnreadableException {
        Object[] values = new Object[arguments.size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = arguments.get(i).of(delivery);
        }
        return values;
    }
}
