package io.pocketmq.spring;

import io.pocketmq.TestMQ;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;

/**
 * Gives a Spring test a store in memory and in virtual time, in place of the application's directory, cluster or own bean. Inject the
 * {@link TestMQ}: listeners run on the test's thread, when it calls {@link TestMQ#runUntilIdle()} or {@link TestMQ#advance}.
 *
 * <p>The store is emptied before each test method, and every bean that uses it stays valid. Its time does not go back. Tests that
 * share a context must not run in parallel.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@ImportAutoConfiguration(PocketMQAutoConfiguration.class)
public @interface AutoConfigureTestMQ {}
