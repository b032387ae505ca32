package io.pocketmq.junit;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.internal.arguments.Checks;
import java.lang.reflect.Constructor;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test a fresh broker, and closes it afterwards. Ask for a parameter of type {@link TestMQ} for virtual time
 * and no threads, or of type {@link PocketMQ} or {@link Broker} for an in-memory store in real time.
 *
 * <p>A test shares its broker with its own constructor and its {@code BeforeEach} and {@code AfterEach} methods, and
 * with nothing else, so tests can run in parallel. A {@code BeforeAll} method gets another, which lasts for the class.
 *
 * <p>An {@link Error} in a handler or callback, such as a failed assertion, fails the test. In real time the message is
 * retried meanwhile, and the first error is thrown when the test ends.
 *
 * <p>Asking for both kinds in one test is a {@link ParameterResolutionException}. Before JUnit 5.12, so is asking in a
 * constructor that runs for each test.
 */
public final class PocketMQExtension implements ParameterResolver, AfterEachCallback, AfterAllCallback {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(PocketMQExtension.class);

    private final Consumer<PocketMQ.Builder> settings;

    /** Makes the extension with the default settings, as {@code @ExtendWith} does. */
    public PocketMQExtension() {
        this(builder -> {});
    }

    private PocketMQExtension(Consumer<PocketMQ.Builder> settings) {
        this.settings = settings;
    }

    /** Returns an extension for a {@code @RegisterExtension} field that applies settings to each broker it makes. */
    public static PocketMQExtension with(Consumer<PocketMQ.Builder> settings) {
        return new PocketMQExtension(Checks.present("settings", settings));
    }

    @Override
    public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext rootContext) {
        return ExtensionContextScope.TEST_METHOD;
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        return type == TestMQ.class || type == PocketMQ.class || type == Broker.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        if (isForManyInstances(parameter, context)) {
            throw new ParameterResolutionException("Before JUnit 5.12, the constructor of " + context.getDisplayName()
                    + " cannot be given its test's broker: take it in a @BeforeEach method, or upgrade JUnit");
        }
        TestBroker own = ownBroker(context);
        if (own == null) {
            own = new TestBroker(type == TestMQ.class, settings);
            context.getStore(NAMESPACE).put(context.getUniqueId(), own);
        }
        if (!type.isInstance(own.broker())) {
            throw new ParameterResolutionException(context.getDisplayName()
                    + " asks for both a TestMQ and a real-time broker: take only the TestMQ, and call its mq()");
        }
        return own.broker();
    }

    /** Throws what a handler or callback of the test's real-time broker has failed with, if it was an {@link Error}. */
    @Override
    public void afterEach(ExtensionContext context) {
        failOnError(context);
    }

    /** Does the same for the broker of the class. */
    @Override
    public void afterAll(ExtensionContext context) {
        failOnError(context);
    }

    private static void failOnError(ExtensionContext context) {
        TestBroker own = ownBroker(context);
        if (own != null) {
            own.failOnError();
        }
    }

    /** Older JUnit makes each test's instance in the context of the class, so the tests would share one broker. */
    private static boolean isForManyInstances(ParameterContext parameter, ExtensionContext context) {
        return parameter.getDeclaringExecutable() instanceof Constructor<?>
                && context.getTestMethod().isEmpty()
                && !context.getTestInstanceLifecycle().equals(Optional.of(TestInstance.Lifecycle.PER_CLASS));
    }

    /** A store also shows what its parents hold, so the key names the context. JUnit closes what is in it. */
    private static @Nullable TestBroker ownBroker(ExtensionContext context) {
        return context.getStore(NAMESPACE).get(context.getUniqueId(), TestBroker.class);
    }
}
