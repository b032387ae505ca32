package io.pocketmq.spring;

import io.pocketmq.codec.Codec;
import io.pocketmq.message.Message;
import java.io.IOException;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Turns payloads into bodies and back. A body never chooses the type that it is read as. Thread-safe. */
final class Payloads {
    /** Reads a body as one type. */
    interface Reader {
        @Nullable
        Object read(byte[] body) throws Exception;
    }

    /** One generation of Jackson. Only its own class loads it. */
    private interface Mapper {
        byte[] write(Object value) throws Exception;

        Reader readerFor(Type type);
    }

    /** Found at first use, so that an application without JSON needs no Jackson. */
    private final SingletonSupplier<Mapper> mapper;

    Payloads(ApplicationContext context) {
        mapper = SingletonSupplier.of(() -> findMapper(context));
    }

    /** Prefers a mapper that the application has configured, and then the newer Jackson. */
    private static Mapper findMapper(ApplicationContext context) {
        boolean has3 = ClassUtils.isPresent("tools.jackson.databind.ObjectMapper", context.getClassLoader());
        boolean has2 = ClassUtils.isPresent("com.fasterxml.jackson.databind.ObjectMapper", context.getClassLoader());
        if (has3 && (Jackson3.isConfigured(context) || !has2 || !Jackson2.isConfigured(context))) {
            return Jackson3.of(context);
        } else if (has2) {
            return Jackson2.of(context);
        }
        throw new IllegalStateException(
                "A payload that is not a String or a byte[] needs Jackson: add the dependency spring-boot-starter-json");
    }

    byte[] write(Object payload) {
        Assert.notNull(payload, "The payload is null");
        if (payload instanceof byte[] bytes) {
            return bytes;
        } else if (payload instanceof Message || payload instanceof Message.Builder) {
            throw new IllegalArgumentException(
                    "The payload is itself a message: pass a built Message to send(Message)");
        }
        Mapper json = payload instanceof String ? null : mapper.obtain();
        try {
            return json == null ? Codec.utf8().encode((String) payload) : json.write(payload);
        } catch (Exception e) {
            throw new IllegalArgumentException(
                    "The payload, a " + payload.getClass().getName() + ", cannot be written: " + e.getMessage(), e);
        }
    }

    Reader readerFor(Type type) {
        if (type == byte[].class) {
            return body -> body;
        }
        return type == String.class ? Codec.utf8()::decode : mapper.obtain().readerFor(type);
    }

    private record Jackson3(tools.jackson.databind.ObjectMapper json) implements Mapper {
        static boolean isConfigured(ListableBeanFactory beans) {
            return beans.getBeanProvider(tools.jackson.databind.ObjectMapper.class)
                            .getIfAvailable()
                    != null;
        }

        static Mapper of(ListableBeanFactory beans) {
            return new Jackson3(beans.getBeanProvider(tools.jackson.databind.ObjectMapper.class)
                    .getIfAvailable(() -> tools.jackson.databind.json.JsonMapper.builder()
                            .findAndAddModules()
                            .build()));
        }

        @Override
        public byte[] write(Object value) {
            return json.writeValueAsBytes(value);
        }

        @Override
        public Reader readerFor(Type type) {
            return json.readerFor(json.constructType(type))
                    .with(tools.jackson.databind.DeserializationFeature.FAIL_ON_TRAILING_TOKENS)::readValue;
        }
    }

    private record Jackson2(com.fasterxml.jackson.databind.ObjectMapper json) implements Mapper {
        static boolean isConfigured(ListableBeanFactory beans) {
            return beans.getBeanProvider(com.fasterxml.jackson.databind.ObjectMapper.class)
                            .getIfAvailable()
                    != null;
        }

        static Mapper of(ListableBeanFactory beans) {
            return new Jackson2(beans.getBeanProvider(com.fasterxml.jackson.databind.ObjectMapper.class)
                    .getIfAvailable(() -> new com.fasterxml.jackson.databind.ObjectMapper().findAndRegisterModules()));
        }

        @Override
        public byte[] write(Object value) throws IOException {
            return json.writeValueAsBytes(value);
        }

        @Override
        public Reader readerFor(Type type) {
            return json.readerFor(json.constructType(type))
                    .with(com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_TRAILING_TOKENS)::readValue;
        }
    }
}
