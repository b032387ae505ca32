package io.pocketmq.spring;

import io.pocketmq.Broker;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Finds a context's {@link PocketListener} methods, and checks all of them before any starts. */
final class ListenerFinder {
    private static final Logger LOG = LoggerFactory.getLogger(ListenerFinder.class);

    private final ConfigurableApplicationContext context;
    private final MessagingSupport support;

    ListenerFinder(ConfigurableApplicationContext context, MessagingSupport support) {
        this.context = context;
        this.support = support;
    }

    List<ListenerMethod> find() {
        List<ListenerMethod> found = new ArrayList<>();
        search(context)
                .forEach((beanName, methods) ->
                        methods.forEach((method, annotation) -> found.add(listener(beanName, method, annotation))));
        Map<String, ListenerMethod> firstOfGroup = new HashMap<>();
        for (ListenerMethod listener : found) {
            ListenerSettings settings = listener.settings();
            ListenerMethod first = firstOfGroup.computeIfAbsent(settings.group(), group -> listener);
            Assert.state(
                    first.settings().subscription().equals(settings.subscription()),
                    () -> "Group " + settings.group()
                            + " has listeners that disagree. " + first.name() + " takes "
                            + first.settings().subscription() + ", but "
                            + listener.name() + " takes " + settings.subscription() + ". Give each its own group");
        }
        context.getBeanProvider(PocketMQProperties.class)
                .ifAvailable(properties -> properties.groups().keySet().stream()
                        .filter(group -> !firstOfGroup.containsKey(group))
                        .forEach(group ->
                                LOG.warn("pocketmq.groups.{} is set, but no @PocketListener has that group", group)));
        return found;
    }

    /** Returns the annotated methods of each bean that has any. It makes no bean. */
    static Map<String, Map<Method, PocketListener>> search(ConfigurableApplicationContext context) {
        Map<String, Map<Method, PocketListener>> byBean = new LinkedHashMap<>();
        for (String beanName : context.getBeanNamesForType(Object.class)) {
            Map<Method, PocketListener> methods = ScopedProxyUtils.isScopedTarget(beanName)
                    ? Map.of()
                    : annotatedMethods(context.getBeanFactory(), beanName);
            if (!methods.isEmpty()) {
                byBean.put(beanName, methods);
            }
        }
        return byBean;
    }

    private static Map<Method, PocketListener> annotatedMethods(
            ConfigurableListableBeanFactory beans, String beanName) {
        try {
            Object made = beans.getSingleton(beanName);
            Class<?> type = made != null && AopUtils.isAopProxy(made)
                    ? AopUtils.getTargetClass(made)
                    : AutoProxyUtils.determineTargetClass(beans, beanName);
            if (type == null || !AnnotationUtils.isCandidateClass(type, PocketListener.class)) {
                return Map.of();
            }
            MethodIntrospector.MetadataLookup<PocketListener> lookup =
                    method -> AnnotatedElementUtils.findMergedAnnotation(method, PocketListener.class);
            return MethodIntrospector.selectMethods(type, lookup);
        } catch (IllegalStateException | LinkageError e) {
            // Some libraries' beans have methods that name classes which the application does not have.
            LOG.debug("The methods of bean {} cannot be searched for listeners", beanName, e);
            return Map.of();
        }
    }

    private ListenerMethod listener(String beanName, Method method, PocketListener annotation) {
        Object bean = context.getBean(beanName);
        Class<?> type = ClassUtils.getUserClass(AopUtils.getTargetClass(bean));
        String name = Arrays.stream(method.getParameterTypes())
                .map(Class::getSimpleName)
                .collect(Collectors.joining(", ", type.getName() + "." + method.getName() + "(", ")"));
        try {
            ListenerSignature signature = new ListenerSignature(method, type, support.payloads());
            Assert.isTrue(!Modifier.isStatic(method.getModifiers()), "it is static");
            Assert.isTrue(
                    !AopUtils.isCglibProxy(bean) || !Modifier.isFinal(method.getModifiers()),
                    "it is final, so its bean's proxy cannot pass the call on");
            Assert.isTrue(
                    signature.isAsync() || !isRunElsewhere(method, type),
                    "it is @Async and returns void, so a message would be acknowledged before its work is done: return a CompletableFuture");
            Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
            ReflectionUtils.makeAccessible(invocable);
            ListenerSettings settings = ListenerSettings.of(annotation, context.getEnvironment());
            return new ListenerMethod(
                    name, bean, invocable, signature, settings, context.getBean(Broker.class), support);
        } catch (RuntimeException e) {
            throw ListenerMethod.invalid(name, e);
        }
    }

    private static boolean isRunElsewhere(Method method, Class<?> type) {
        return AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    }
}
