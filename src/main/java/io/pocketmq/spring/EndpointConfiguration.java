package io.pocketmq.spring;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryInitializer;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.Assert;

/**
 * Starts the RocketMQ endpoint, and points rocketmq-spring at it. That reads its address while beans are still being defined, before a
 * store can be open. So a port is reserved here, and the endpoint takes it over before any other bean is made. It then also closes last.
 */
final class EndpointConfiguration implements ImportBeanDefinitionRegistrar {
    private static final String BEAN = "rocketMQEndpoint";
    private static final String NAME_SERVER = "rocketmq.name-server";

    private final ConfigurableEnvironment environment;
    private final BeanFactory beans;

    EndpointConfiguration(Environment environment, BeanFactory beans) {
        this.environment = (ConfigurableEnvironment) environment;
        this.beans = beans;
    }

    static boolean isEnabled(Environment environment) {
        return Binder.get(environment)
                .bind("pocketmq.endpoint.enabled", Boolean.class)
                .orElseGet(() -> false);
    }

    @Override
    public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
        // A child context shares its parent's endpoint, and sees its address.
        if (!isEnabled(environment) || beans.containsBean(BEAN)) {
            return;
        }
        PocketMQProperties.Endpoint properties =
                Binder.get(environment).bindOrCreate("pocketmq.endpoint", PocketMQProperties.Endpoint.class);
        RocketMQEndpoint.Builder builder = configure(properties);
        Socket reservation = new Socket();
        int port = properties.port() != 0 ? properties.port() : reserve(reservation);
        environment
                .getPropertySources()
                .addFirst(new MapPropertySource(BEAN, Map.of(NAME_SERVER, "127.0.0.1:" + port)));
        registry.registerBeanDefinition(
                BEAN, new RootBeanDefinition(RocketMQEndpoint.class, () -> start(builder.port(port), reservation)));
        registry.registerBeanDefinition(
                "io.pocketmq.spring.endpointStarter", new RootBeanDefinition(Starter.class, Starter::new));
    }

    private static RocketMQEndpoint.Builder configure(PocketMQProperties.Endpoint properties) {
        RocketMQEndpoint.Builder builder = RocketMQEndpoint.builder();
        PocketMQProperties.apply("endpoint.port", properties.port(), builder::port);
        PocketMQProperties.apply(
                "endpoint.delay-levels",
                properties.delayLevels(),
                levels -> builder.delayLevels(levels.toArray(Duration[]::new)));
        PocketMQProperties.apply("endpoint.retry-delay", properties.retryDelay(), builder::retryDelay);
        PocketMQProperties.apply("endpoint.check-back-after", properties.checkBackAfter(), builder::checkBackAfter);
        String accessKey = properties.accessKey();
        String secretKey = properties.secretKey();
        Assert.state(
                (accessKey == null) == (secretKey == null),
                "Set both pocketmq.endpoint.access-key and secret-key, or neither");
        if (accessKey != null && secretKey != null) {
            builder.account(accessKey, secretKey);
        }
        return properties.strict() ? builder.strict() : builder;
    }

    /** Binds a socket that does not listen, so that nothing else is given its port. */
    private static int reserve(Socket socket) {
        try {
            socket.bind(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0));
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException("There is no free port for the RocketMQ endpoint", e);
        }
    }

    private RocketMQEndpoint start(RocketMQEndpoint.Builder builder, Socket reservation) {
        PocketMQ mq;
        try (reservation) {
            mq = beans.getBeanProvider(PocketMQ.class).getIfAvailable();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (mq == null) {
            throw new IllegalStateException(
                    "pocketmq.endpoint.enabled needs a store in this JVM, and the application runs on a cluster");
        }
        RocketMQEndpoint endpoint = builder.start(mq);
        LoggerFactory.getLogger(EndpointConfiguration.class)
                .info(
                        "RocketMQ's clients are served at {}, which {} now names. That is for tests and local development",
                        endpoint.address(),
                        NAME_SERVER);
        return endpoint;
    }

    /** Runs before the application's beans are made, some of which may send as they start. */
    private static final class Starter implements BeanFactoryInitializer<ListableBeanFactory> {
        @Override
        public void initialize(ListableBeanFactory factory) {
            factory.getBean(BEAN);
        }
    }
}
