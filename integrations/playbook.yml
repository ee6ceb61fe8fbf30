# Installs and configures tracerd on Debian hosts, and collects the same stretch of time from all.
#
#   ansible-playbook -i INVENTORY playbook.yml -e tracerd_debs=FOLDER
#   ansible-playbook -i INVENTORY playbook.yml --tags collect -e tracerd_around=14:03:07
#
# The variables, and their defaults, are below.
- name: Run tracerd
  hosts: "{{ tracerd_hosts | default('all') }}"
  become: true
  vars:
    # A folder on the controller with the packages. Without one, they come from the hosts' apt sources.
    debs: "{{ tracerd_debs | default('') }}"
    # Keys of tracerd.conf(5), such as {MaxDisk: 20G, Tag: [prod, eu-west]}.
    settings: "{{ tracerd_settings | default({}) }}"
    # The same for each trigger, by its name.
    triggers: "{{ tracerd_triggers | default({}) }}"
    # Those who may use tracectl without sudo.
    users: "{{ tracerd_users | default([]) }}"
    # node_exporter's textfile folder. With it, the metrics are turned on.
    textfile_dir: "{{ tracerd_textfile_dir | default('') }}"
    # The moment to collect, as the controller's date(1) reads it, and how many seconds around it.
    around: "{{ tracerd_around | default('') }}"
    seconds: "{{ tracerd_seconds | default(10) }}"
    output: "{{ tracerd_output | default(lookup('env', 'PWD') ~ '/fleet-' ~ '%Y%m%dT%H%M%SZ' | strftime(moment, utc=true)) }}"

    metrics_file: /run/tracerd/metrics/tracerd.prom

  tasks:
    - name: Install
      tags: install
      block:
        - name: Install from the hosts' sources
          ansible.builtin.apt:
            name: [tracerd, tracectl]
          when: not debs

        - name: Ask for the hosts' architecture
          ansible.builtin.command: dpkg --print-architecture
          register: architecture
          changed_when: false
          check_mode: false
          when: debs != ''

        - name: Copy the packages
          ansible.builtin.copy:
            src: "{{ query('lines', 'ls -v ' ~ (debs | realpath | quote) ~ '/' ~ item ~ '_*_' ~ (architecture.stdout | quote) ~ '.deb') | last }}"
            dest: /var/cache/apt/archives/{{ item }}-from-ansible.deb
            mode: "0644"
          loop: [tracectl, tracerd]
          when: debs != ''

        # Both at once, since they must be of one version. The apt module takes one file at a time.
        - name: Install them
          ansible.builtin.command:
            argv: [apt-get, install, --yes, --no-remove, /var/cache/apt/archives/tracectl-from-ansible.deb,
                   /var/cache/apt/archives/tracerd-from-ansible.deb]
          environment: {DEBIAN_FRONTEND: noninteractive, LC_ALL: C}
          register: installation
          changed_when: "'Setting up' in installation.stdout"
          when: debs != ''

    - name: Configure
      tags: configure
      block:
        - name: Make the folder for drop-ins
          ansible.builtin.file:
            path: /etc/tracerd.conf.d
            state: directory
            mode: "0755"

        - name: Write the settings, if the daemon accepts them
          ansible.builtin.copy:
            dest: /etc/tracerd.conf.d/50-ansible.conf
            mode: "0644"
            validate: tracerd --check-config --config %s
            content: |
              {% macro section(title, keys) %}
              [{{ title }}]
              {% for key, value in keys.items() %}
              {% for word in ([value] if value is string or value is not iterable else value) %}
              {{ key }}={{ word | string | to_json(ensure_ascii=false) }}
              {% endfor %}
              {% endfor %}
              {% endmacro %}
              {{ section('Daemon', ({'MetricsFile': metrics_file} if textfile_dir else {}) | combine(settings)) }}
              {% for name, keys in triggers.items() %}
              {{ section('Trigger ' ~ name, keys) }}
              {% endfor %}
          notify: Reload

        - name: Show the metrics to node_exporter
          ansible.builtin.file:
            src: "{{ settings.MetricsFile | default(metrics_file) }}"
            dest: "{{ textfile_dir }}/tracerd.prom"
            state: link
            force: true
            follow: false
          when: textfile_dir != ''

        - name: Let the users in
          ansible.builtin.user:
            name: "{{ item }}"
            groups: tracerd
            append: true
          loop: "{{ users }}"

        - name: Start the service, now and at boot
          ansible.builtin.systemd:
            name: tracerd
            state: started
            enabled: true
          when: ansible_facts.service_mgr == 'systemd'

    - name: Collect
      tags: [collect, never]
      block:
        - name: Fix the moment, once
          ansible.builtin.set_fact:
            moment: "{{ lookup('pipe', 'date +%s.%N --date=' ~ (around or (seconds | float / 2) | round(0, 'ceil') | int ~ ' seconds ago') | quote) }}"
          run_once: true

        - name: Make a private folder
          ansible.builtin.tempfile:
            state: directory
            path: /var/tmp
          register: scratch

        - name: Cut the snapshot
          ansible.builtin.command:
            argv: [tracectl, snapshot, --around, "@{{ moment }}", --window, "{{ seconds }}",
                   -o, "{{ scratch.path }}/snapshot.fxt.zst"]
          changed_when: true

        - name: Fetch it
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/snapshot.fxt.zst"
            dest: "{{ output }}/{{ inventory_hostname }}.fxt.zst"
            flat: true
          register: fetched

        - name: List the files, so that tracectl reads the folder as one
          ansible.builtin.copy:
            dest: "{{ output }}/manifest.json"
            mode: "0640"
            content: |
              {"manifest_version": 1, "kind": "snapshot",
               "start": "@{{ '%.6f' | format(moment | float - seconds | float / 2) }}",
               "end": "@{{ '%.6f' | format(moment | float + seconds | float / 2) }}",
               "hosts": [{% for host in ansible_play_hosts_all %}
                {"host": {{ host | to_json }}, "file": {{ (host ~ '.fxt.zst') | to_json }},
                 "state": "{{ 'ok' if hostvars[host].fetched.dest is defined else 'failed' }}"}{{ '' if loop.last else ',' }}
              {% endfor %}]}
          delegate_to: localhost
          become: false
          run_once: true
      always:
        - name: Remove the folder
          ansible.builtin.file:
            path: "{{ scratch.path }}"
            state: absent
          when: scratch.path is defined

  handlers:
    # A daemon that is not running reads the settings when it starts.
    - name: Reload
      ansible.builtin.command: tracectl reload
      register: reload
      changed_when: reload.rc == 0
      failed_when: reload.rc != 0 and 'is not running' not in reload.stderr
