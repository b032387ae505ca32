package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.util.Assert;

/** Marks each test's context as one, and puts a {@link TestMQ} in the place of its broker if the test asks for that. */
final class TestContexts implements ContextCustomizerFactory {
    @Override
    public ContextCustomizer createContextCustomizer(
            Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
        return new Customizer(TestContextAnnotationUtils.hasAnnotation(testClass, AutoConfigureTestMQ.class));
    }

    /** It is part of the key by which contexts are cached. */
    private record Customizer(boolean virtualTime) implements ContextCustomizer {
        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
            context.getBeanFactory().registerSingleton(TestBeans.TEST_CONTEXT, this);
            if (virtualTime) {
                context.getEnvironment()
                        .getPropertySources()
                        .addFirst(new MapPropertySource(
                                AutoConfigureTestMQ.class.getName(),
                                Map.of("pocketmq.in-memory", "true", StoreConfiguration.NAME_SERVERS, "")));
                context.addBeanFactoryPostProcessor(beans -> replaceBroker(beans));
            }
        }
    }

    private static void replaceBroker(ConfigurableListableBeanFactory beans) {
        List<String> brokers = List.of(beans.getBeanNamesForType(Broker.class, true, false));
        List<String> chosen = brokers.size() == 1
                ? brokers
                : brokers.stream()
                        .filter(name -> beans.getBeanDefinition(name).isPrimary())
                        .toList();
        Assert.state(
                chosen.size() == 1,
                () -> "@AutoConfigureTestMQ replaces one broker, or the primary one, but the context has " + brokers);

        BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beans;
        registry.registerBeanDefinition(
                TestBeans.TEST_STORE,
                new RootBeanDefinition(
                        TestStore.class,
                        () -> new TestStore(
                                beans.getBeanProvider(StoreOptions.class).getIfAvailable())));
        registry.registerBeanDefinition(
                TestBeans.TEST_MQ,
                new RootBeanDefinition(
                        TestMQ.class, () -> beans.getBean(TestStore.class).test()));
        RootBeanDefinition store = new RootBeanDefinition(
                PocketMQ.class, () -> beans.getBean(TestStore.class).test().mq());
        store.setPrimary(beans.getBeanDefinition(chosen.get(0)).isPrimary());
        store.setDependsOn(TestBeans.TEST_STORE);
        registry.removeBeanDefinition(chosen.get(0));
        registry.registerBeanDefinition(chosen.get(0), store);
    }
}
