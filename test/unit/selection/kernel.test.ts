import { expect, test } from 'vitest';
import { compareKernels, kernelMatches } from '../../../core/kernel.js';

test.each([
  ['5.4.0-200-generic', '5.15.0-91-generic'],
  ['5.15.0-999-azure', '5.15.0-1057-azure'],
  ['4.18.0-513.el8.x86_64', '4.18.0-513.5.1.el8_9.x86_64'],
  ['6.1.109-118.189.amzn2023.x86_64', '6.1.112-122.189.amzn2023.x86_64'],
  ['5.15.153.1-2.cm2', '5.15.153.2-1.cm2'],
  ['6.1.85+', '6.1.100+'],
  ['6.12.9+deb13-amd64', '6.12.38+deb13-amd64'],
  ['6.12.74+deb13+1-amd64', '6.12.74+deb13+2-amd64'],
  ['6.12.74+deb13-amd64', '6.12.74+deb13+2-amd64'],
  ['6.12.74+deb13+9-cloud-amd64', '6.12.74+deb13+10-amd64'],
  ['6.12.63+deb13+3-amd64', '6.12.74-2'],
  ['6.1.0-9-amd64', '6.1.0-28-cloud-amd64'],
  ['6.1.0-0.deb11.17-amd64', '6.1.0-0.deb11.21-amd64'],
  ['5.10.0-33-amd64', '6.1.119-1'],
  ['6.8.0-51-generic', '6.8.0-52.53'],
  ['6.8.0-51-generic', '6.8.0-52.53~22.04.1'],
  ['6.8.0-51-generic', '6.8.0.52.53'],
  ['6.8.0-1020-aws', '6.8.0-1021.23'],
  ['5.15.0-1057-azure', '6.8.0-52.53'],
  ['5.14.0-427.13.1.el9_4.x86_64', '5.14.0-427.42.1.el9_4'],
  ['5.14.0-427.42.1.el9_4.aarch64+64k', '5.14.0-503.11.1.el9_5'],
  ['5.14.0-427.13.1.el9_4.x86_64', '5.14.0-427.13.1.el9_4.0.1'],
  ['5.15.0-300.163.18.el9uek.x86_64', '5.15.0-300.163.18.7.el9uek'],
  ['6.11.4-301.fc41.x86_64', '6.11.10-300.fc41'],
  ['5.14.21-150500.55.65-default', '5.14.21-150500.55.68.1'],
  ['6.6.57.1-2.azl3', '6.6.57.1-10.azl3'],
  ['6.6.60-flatcar', '6.6.65'],
  ['6.6.58-talos', '6.6.60-talos'],
  ['6.12.4-arch1-1', '6.12.4-arch1-2'],
  ['6.6.63-0-lts', '6.6.63-1-lts'],
  ['6.8.12-4-pve', '6.8.12-5'],
  ['6.8.0-rc7', '6.8.0'],
  ['6.8', '6.8.0-45-generic'],
  ['10.0.20348.887', '10.0.20348.2700'],
  ['10.0 17763 (17763.1.amd64fre.rs5_release.180914-1434)', '10.0.20348.1'],
])('kernel %s is older than %s', (older, newer) => {
  expect([compareKernels(older, newer), compareKernels(newer, older), compareKernels(older, older)]).toEqual([
    -1, 1, 0,
  ]);
});

test.each([
  ['6.8.0-52-generic', '6.8.0-52.53'],
  ['6.8.0-52-generic', '6.8.0-52.53~22.04.1'],
  ['6.8.0-52-generic', '6.8.0.52.53'],
  ['6.8.0-1021-aws', '6.8.0-1021.23'],
  ['6.1.0-28-cloud-amd64', '6.1.0-28-amd64'],
  ['6.12.74+deb13+2-cloud-amd64', '6.12.74+deb13+2-amd64'],
  ['5.14.21-150500.55.68-default', '5.14.21-150500.55.68.1'],
  ['5.14.0-427.13.1.el9_4.x86_64', '5.14.0-427.13.1.el9_4'],
  ['6.1.112-122.189.amzn2023.x86_64', '6.1.112-122.189'],
  ['6.6.65-flatcar', '6.6.65'],
])('kernel %s is the one that %s names', (running, named) => {
  expect([compareKernels(running, named), compareKernels(named, running)]).toEqual([0, 0]);
});

test.each([
  ['6.12.74+deb13+1-amd64', '6.12.74', 1],
  ['6.12.74+deb13-amd64', '6.12.74-1', 0],
])('kernel %s is no older than %s', (running, named, order) => {
  expect(compareKernels(running, named)).toBe(order);
});

test.each([
  ['6.1.0-28-amd64', '6.1.119-1'],
  ['6.8.0-52-generic', '6.8.12'],
  ['5.14.0-427.13.1.el9_4.x86_64', '5.14.21-150500.55.68.1'],
  ['6.12.74+deb13+1-amd64', '6.12.74-2'],
  ['6.12.74+deb12-amd64', '6.12.74+deb13+1-amd64'],
  ['6.8.0-1015-azure', '6.8.0-52.53'],
  ['6.8.0-52-generic', '6.8.0-1021.23'],
  ['6.8.0-1015-azure', '6.8.0-1021-aws'],
  ['5.15.0-300.163.18.el9uek.x86_64', '5.15.0-91-generic'],
  ['6.6.65-flatcar', '6.6.65-2.azl3'],
  ['10.0.20348.2700', '6.8'],
  ['unknown', '6.8'],
])('kernels %s and %s have no order', (one, other) => {
  expect([compareKernels(one, other), compareKernels(other, one)]).toEqual([Number.NaN, Number.NaN]);
});

test.each([
  ['6.8.0-52-generic', '>=6.8.0-52.53', true],
  ['6.8.0-45-generic', '6.8.0-45-generic', true],
  ['6.8.0-45-generic', '6.8', true],
  ['6.8.0-45-generic', '6.8.0-4', false],
  ['6.12.1', '6.1', false],
  ['6.8.0-45-generic', '>=6.8.0-45', true],
  ['6.8.0-45-generic', '>= 6.8.0-100', false],
  ['10.0.20348.2700', '>=6.8', false],
  ['', '>=6.8', false],
])('whether kernel %s matches %s is %s', (actual, expected, matches) => {
  expect(kernelMatches(actual, expected)).toBe(matches);
});
